/** Holds every page to the product, as far as a program can tell. */
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { cli } from '../helpers/cli.ts';

const pages = execFileSync('git', ['ls-files', '*.md', ':!tests'], { cwd: PACKAGE_ROOT, encoding: 'utf8' })
  .trim()
  .split('\n');
const read = (page) => readFileSync(join(PACKAGE_ROOT, page), 'utf8');
const proseOf = (page) => read(page).replace(/^```.*?^```/gms, '');
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file, and to a heading in it', () => {
  const links = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  const isBroken = ({ target, anchor }) =>
    !existsSync(join(PACKAGE_ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  expect(links.length).toBeGreaterThan(200);
  expect(links.filter(isBroken)).toEqual([]);
});

test("every flag of a command that a page shows is in that command's help", async () => {
  const shown = pages.flatMap((page) => [
    ...read(page)
      .replaceAll('\\\n', '')
      .matchAll(/(?:^|`|\$ )ng ((?:atropos )?[a-z_-]+)([^`\n#]*)/gm),
  ]);
  const unknown = [];
  for (const command of new Set(shown.map(([, name]) => name))) {
    const { stdout } = await cli([...command.split(' '), '--help']);
    // Atropos's own flags, which have a dot, are not listed one by one.
    const flags = shown.flatMap(([, name, rest]) => (name === command && rest.match(/(?<= )--[a-z-]+(?= |$)/g)) || []);
    unknown.push(...flags.filter((flag) => !stdout.match(/--[a-z-]+/g).includes(flag)).map((flag) => [command, flag]));
  }
  expect(shown.length).toBeGreaterThan(100);
  expect(unknown).toEqual([]);
});
