import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { mock } from '../helpers/harness.ts';
import { surfaceOf } from '../releases/surface.ts';

const RELEASES = join(PACKAGE_ROOT, 'tests/fixtures/releases');

test('every released export, type, flag, config key and route is still there', async () => {
  const now = new Set(await surfaceOf(PACKAGE_ROOT, (await mock('unused')).url));
  const released = readdirSync(RELEASES).flatMap((release) =>
    readFileSync(join(RELEASES, release, 'surface.txt'), 'utf8')
      .trim()
      .split('\n'),
  );
  expect(released.length).toBeGreaterThan(1000);
  expect(released.filter((name) => !now.has(name))).toEqual([]);
});
