import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gymFolder } from '../../../bench/gym.ts';
import { gymPackageFolder } from '../../../src/support/python-environment.ts';
import { folder } from '../../helpers/harness.ts';

/** A work folder in which NeMo Gym runs offline, with Ray stubbed. `options` are for spawning it, or ng. */
export async function gymWork(files = {}, values = {}, servers = [], environment = undefined) {
  const work = folder(files);
  const { gym, python, cwd, env } = await gymFolder(work.path(), servers, values, environment);
  const run = (program, args) =>
    new Promise((resolve) =>
      execFile(program, args, { cwd, env, timeout: 240_000, maxBuffer: 1 << 28 }, (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      ),
    );
  return { ...work, gym, python, run, options: { cwd, env } };
}

/** The rows of one of NeMo Gym's example files. */
export const exampleRows = (impl) =>
  readFileSync(join(gymPackageFolder(), 'resources_servers', impl, 'data', 'example.jsonl'), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const upstreamConfig = (impl, name = impl) => `resources_servers/${impl}/configs/${name}.yaml`;

export const inOrder = (rows) =>
  rows.toSorted((a, b) => a._ng_task_index - b._ng_task_index || a._ng_rollout_index - b._ng_rollout_index);

export const rewardsOf = (rows) => inOrder(rows).map(({ reward }) => reward);

/** A zombie has ended too; whether anything reaps it is up to the machine. */
export const isRunning = (pid) =>
  new Promise((resolve) =>
    execFile('ps', ['-o', 'stat=', '-p', String(pid)], (error, state) =>
      resolve(!error && !state.trim().startsWith('Z')),
    ),
  );
