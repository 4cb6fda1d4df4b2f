// Random mishaps befall a run, which is resumed until it exits 0. By then it must hold what a clean run holds.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/support/random.ts';
import { agentBlock, childrenOf, folder, mock, startNg } from '../helpers/harness.ts';
import { taskNumber } from '../helpers/runs.ts';

const [TASKS, REPEATS, TRIALS] = [150, 2, 6];
const APP = `import { renameSync } from 'node:fs';
import { defineResourcesServer } from 'ng-gym';
export default defineResourcesServer({
  verify({ task, answer }) {
    try {
      renameSync('hang', 'hung');
      for (;;);
    } catch {}
    return { reward: Number(answer === task.gold) };
  },
});`;
// Rows this long make an input that is read again as the run goes on.
const ROWS = Array.from({ length: TASKS }, (_, id) => ({
  prompt: `task ${id}`,
  gold: id % 3 > 0 ? `answer ${id}` : 'another',
  notes: id === TASKS - 1 ? '.'.repeat(9_000_000) : '',
}));
const EXPECTED = ROWS.flatMap((_, id) =>
  Array.from({ length: REPEATS }, (_, repeat) => `${id}:${repeat} answer ${id} ${Number(id % 3 > 0)}`),
).sort();

const remove = (name) => (run) => fs.rmSync(run.path(name), { force: true });
const sed = (script, name) => (run) => execFileSync('sed', ['-i', script, run.path(name)]);
/** A second run, on another name of the same file. */
const rival = (link) => (run) => {
  const name = `${link}.jsonl`;
  fs.rmSync(run.path(name), { force: true });
  fs[link](run.path('out.jsonl'), run.path(name));
  return run.start(name, '--overwrite').done;
};

const MISHAPS = {
  'kill -9': (_, child) => child.kill('SIGKILL'),
  'Ctrl+C': (_, child) => child.kill('SIGINT'),
  'kill a child': (_, child) => process.kill(childrenOf(child)[0] || child.pid, 'SIGKILL'),
  'hang the verifier': (run) => run.write('hang', ''),
  'delete a line': sed('2d', 'out.jsonl'),
  'edit rewards by sed': sed('s/"reward":1/"reward":0/', 'out.jsonl'),
  'edit a reward in place': (run) =>
    fs.writeFileSync(run.path('out.jsonl'), run.text('out.jsonl').replace('"reward":1', '"reward":0'), { flag: 'r+' }),
  'cut the output': (run) => fs.truncateSync(run.path('out.jsonl'), 0),
  'edit the golds': (run) =>
    fs.writeFileSync(run.path('in.jsonl'), run.text('in.jsonl').replaceAll('"answer', '"ANSWER'), { flag: 'r+' }),
  'cut the input': (run) => fs.truncateSync(run.path('in.jsonl'), 4000),
  'delete the output': remove('out.jsonl'),
  'delete the failures': remove('out_failures.jsonl'),
  'delete the manifest': remove('out_manifest.json'),
  'delete the lock': remove('out.lock'),
  'run on a symbolic link': rival('symlinkSync'),
  'run on a hard link': rival('linkSync'),
  'put a link in its place': (run) => {
    fs.copyFileSync(run.path('out.jsonl'), run.path('copy.jsonl'));
    fs.rmSync(run.path('out.jsonl'));
    fs.symlinkSync('copy.jsonl', run.path('out.jsonl'));
  },
};

const random = seededRandom(14);
const shuffled = () =>
  Object.keys(MISHAPS)
    .map((name) => [random(), name])
    .sort(([a], [b]) => a - b)
    .map(([, name]) => name);
/** Each mishap comes once in one process, and once under --workers. */
const trials = [[], ['--workers', '2']].flatMap((flags) => {
  const names = shuffled();
  return Array.from({ length: TRIALS }, (_, trial) => [names.filter((_, at) => at % TRIALS === trial), flags]);
});

test.each(trials)('%j %j', async (mishaps, flags) => {
  // Replies wait from the moment that is chosen until the mishap is over, so that it falls within the run.
  let [gate, allowed] = [undefined, 0];
  const endpoint = await mock(async (request) => {
    if (allowed-- <= 0) await gate;
    return `answer ${taskNumber(request)}`;
  });
  const config = { own: { resources_servers: { own: { entrypoint: 'app.ts' } } }, agent: agentBlock('own') };
  const files = folder({ 'own/app.ts': APP, 'config.yaml': { ...config, stall_timeout_s: 1 } });
  const args = ['run', 'config.yaml', '-i', 'in.jsonl', '--num-repeats', `${REPEATS}`, '--concurrency', '8', ...flags];
  const start = (output, mode) => startNg([...args, '-o', output, mode, ...endpoint.flags], { cwd: files.path() });
  const found = (name) =>
    files
      .rows(name)
      .map(
        (row) =>
          `${row._ng_task_index}:${row._ng_rollout_index} ${row.response.output[0].content[0].text} ${row.reward}`,
      )
      .sort();

  let mode = '--overwrite';
  for (const name of mishaps) {
    let open;
    [gate, allowed] = [new Promise((resolve) => (open = resolve)), 20 + Math.floor(random() * 40)];
    files.write('in.jsonl', ROWS);
    const { child, done } = start('out.jsonl', mode);
    await expect.poll(() => allowed <= -8, { timeout: 60_000, interval: 10 }).toBe(true);
    // A rival that is let in gets its replies.
    if (name.startsWith('run on')) allowed = Number.POSITIVE_INFINITY;
    const rivalled = await MISHAPS[name]({ ...files, start }, child);
    if (name === 'run on a symbolic link') expect(rivalled.stderr).toContain('another run');
    open();
    const { code, stderr } = await done;
    expect([0, 1, 3, 130, null], `${name}: ${stderr}`).toContain(code);
    if (code === 0) expect(found('out.jsonl'), name).toEqual(EXPECTED);
    if (name === 'run on a hard link') expect([code, rivalled.code, found('linkSync.jsonl')]).toEqual([0, 0, EXPECTED]);
    // The next mishap needs a run with enough left to do.
    mode = files.rows('out.jsonl').length < TASKS ? '--resume' : '--overwrite';
    if (mode === '--resume' && name !== mishaps.at(-1)) continue;
    files.write('in.jsonl', ROWS);
    const resumed = await start('out.jsonl', '--resume').done;
    expect([resumed.code, found('out.jsonl')], `${name}: ${resumed.stderr}`).toEqual([0, EXPECTED]);
  }
});
