import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf, type StaticContext, UsageError } from 'ng-gym';
import type { EvalPlusTask } from 'ng-gym/code';
import { cachePath, downloadOnce, readRows } from 'ng-gym/toolkit';

const RELEASES: Readonly<Record<string, readonly [name: string, version: string]>> = {
  humaneval: ['HumanEvalPlus', 'v0.1.10'],
  mbpp: ['MbppPlus', 'v0.2.0'],
};

type Context = StaticContext<{ readonly dataset: string; readonly evalplus_version: string }>;

export const isFileName = (dataset: string): boolean => !Object.hasOwn(RELEASES, dataset) && !/^https?:/.test(dataset);

async function fetched(url: string, { name, log }: Context): Promise<string> {
  const target = cachePath('evalplus', createHash('sha1').update(url).digest('hex').slice(0, 12), 'tasks.jsonl');
  if (!existsSync(target)) log.info(`Downloading ${url} (once)`);
  return downloadOnce(url, target).catch((error) => {
    throw new UsageError(`${name}: ${url} cannot be fetched (${messageOf(error)}); set dataset to a copy of that file`);
  });
}

/** A release is looked for as EvalPlus does: by its variable, in its cache, and then on GitHub. */
async function fileOf(context: Context): Promise<string> {
  const { dataset, evalplus_version: pinned } = context.config;
  if (isFileName(dataset)) return context.resolvePath(dataset);
  const release = RELEASES[dataset];
  if (!release) return fetched(dataset, context);
  const [name, version] = [release[0], pinned === 'default' ? release[1] : pinned];
  const override = process.env[`${dataset.toUpperCase()}_OVERRIDE_PATH`];
  const cached = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'evalplus', `${name}-${version}.jsonl`);
  if (override || existsSync(cached)) return override || cached;
  return fetched(
    `https://github.com/evalplus/${name.toLowerCase()}_release/releases/download/${version}/${name}.jsonl.gz`,
    context,
  );
}

/** By their ids. */
export async function loadTasks(context: Context): Promise<Map<string, EvalPlusTask>> {
  const tasks = new Map<string, EvalPlusTask>();
  for await (const entry of await readRows(await fileOf(context), context.log)) {
    if ('problem' in entry) throw new UsageError(`${entry.place}: ${entry.problem}`);
    const { record } = entry;
    const lacking = ['task_id', 'prompt', 'entry_point', 'canonical_solution', 'base_input'].find(
      (key) => record[key] == null,
    );
    if (lacking)
      throw new UsageError(`${entry.place}: the row has no ${lacking}; ${context.name} takes a file of EvalPlus's`);
    tasks.set(String(record.task_id), record as unknown as EvalPlusTask);
  }
  return tasks;
}
