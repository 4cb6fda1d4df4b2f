import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { measure } from '../measure.ts';
import { atMost, type Suite } from '../suite.ts';

export default {
  title: 'The core install',
  method: 'The bytes of node_modules, after the packed tarball is installed into an empty folder.',
  async run({ scratch }) {
    const packed = await measure(['npm', 'pack', '--silent', '--pack-destination', scratch], { cwd: PACKAGE_ROOT });
    const tarball = join(scratch, packed.stdout.trim().split('\n').at(-1) ?? '');
    writeFileSync(join(scratch, 'package.json'), '{}');
    await measure(['npm', 'install', '--no-audit', '--no-fund', tarball], { cwd: scratch });
    const { stdout } = await measure(['du', '-sb', 'node_modules'], { cwd: scratch });
    return [atMost('size', Number.parseInt(stdout, 10) / 1e6, ' MB', 100)];
  },
} satisfies Suite;
