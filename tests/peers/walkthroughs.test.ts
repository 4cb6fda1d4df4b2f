/** Runs the manual's walk-throughs as a reader would, and holds each command to the output that its page shows. */
import { spawn } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freeAddress } from '../../src/support/http/listen.ts';
import { builtFile, PACKAGE_ROOT } from '../../src/support/paths.ts';
import { folder } from '../helpers/harness.ts';
import { atroposPython } from './support/atropos.ts';

const BLOCK = /([^\n]*)\n\n```(\w+)\n(.*?)```/gs;
const PORT = /\b900\d\b/g;

/** Times differ from run to run, and so does the order of a group's scores. */
const steady = (text) =>
  text
    .replace(/[\d.]+ m?s\b/g, 'TIME')
    .replace(/(?<="scores":\[).*(?=\])/, (scores) => scores.split(',').sort().join())
    .replace(/ +$/gm, '')
    .trim();

/** A line that is only `…` stands for any lines. */
const patternOf = (shown) =>
  new RegExp(
    `^${steady(shown)
      .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
      .replace(/\n?^…$\n?/gm, '.*')}$`,
    's',
  );

/** A reader's terminal, in an empty folder. The pages' ports are swapped for free ones. */
function terminal(...tools) {
  const files = folder();
  const bin = folder({ ng: `#!/bin/sh\nexec "${process.execPath}" "${builtFile('src/cli/main.ts')}" "$@"\n` });
  chmodSync(bin.path('ng'), 0o755);
  const env = { ...process.env, NO_COLOR: '1', PATH: [bin.path(), process.env.PATH, ...tools].join(delimiter) };

  async function run(command, shown) {
    const child = spawn('bash', ['-c', `exec 2>&1; ${command.replace(/ &$/, '')}`], {
      cwd: files.path(),
      env,
      detached: true,
    });
    const ended = new Promise((resolve) => child.on('close', resolve));
    onTestFinished(() => void (child.exitCode === null && process.kill(-child.pid, 'SIGKILL')));
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
    const printed = () => steady(output.replaceAll(files.path(), '.'));
    if (command.endsWith(' &'))
      return expect.poll(printed, { timeout: 60_000, message: command }).toMatch(patternOf(shown));
    const code = await ended;
    expect(printed(), command).toMatch(patternOf(shown));
    expect(code, command).toBe(Number(/# exits (\d+)$/.exec(command)?.[1] ?? 0));
  }

  return async function follow(name) {
    const written = readFileSync(join(PACKAGE_ROOT, `docs/walkthroughs/${name}.md`), 'utf8');
    const ports = new Map();
    for (const port of new Set(written.match(PORT))) ports.set(port, (await freeAddress()).port);
    let commands = 0;
    for (const [, lead, language, body] of written.replace(PORT, (port) => ports.get(port)).matchAll(BLOCK)) {
      // The paragraph before any other block names the file to save it as.
      if (language !== 'console') files.write(/(?:Save .*?|Replace )`(\S+)`/.exec(lead)[1], body);
      const steps = language === 'console' ? body.split(/^\$ /m).slice(1) : [];
      for (const step of steps) await run(.../^((?:.*\\\n)*.*)\n([\s\S]*)/.exec(step).slice(1));
      commands += steps.length;
    }
    expect(commands).toBe(written.match(/^\$ /gm).length);
  };
}

test('score a model on your own file', () => terminal()('score'), 180_000);

test('write an environment, audit it, and train on it', async () => {
  const follow = terminal(dirname(await atroposPython()));
  await follow('environment');
  await follow('train');
});
