/** A folder of Harbor tasks as rows. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { type Fields, UsageError } from 'ng-gym';
import { folderDigest } from 'ng-gym/workspace';

const MOST_DEPTH = 3;
/** Any of these makes a folder a task, so one that lacks the others is reported, and not passed over. */
const MARKS = ['task.toml', 'instruction.md', 'tests/test.sh'];

const isTask = (folder: string): boolean => MARKS.some((name) => existsSync(join(folder, name)));

function tasksIn(folder: string, depth: number): string[] {
  if (isTask(folder)) return [folder];
  if (depth === MOST_DEPTH) return [];
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.') && name !== '__MACOSX' && name !== 'node_modules')
    .sort()
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((path) => tasksIn(path, depth + 1));
}

/** The digest makes an edited task another task, which a resumed run then notices. */
export function* rowsIn(folder: string): Iterable<Fields> {
  const tasks = tasksIn(folder, 0);
  if (tasks.length === 0) {
    const older = readdirSync(folder).some((name) => existsSync(join(folder, name, 'task.yaml')));
    const fix = older
      ? 'these are in Terminal-Bench 1\'s format; convert them with "harbor task migrate"'
      : 'each is a folder with task.toml, instruction.md and tests/test.sh';
    throw new UsageError(`${folder} holds no Harbor task; ${fix}`);
  }
  for (const task_path of tasks) {
    yield { task_id: relative(folder, task_path) || basename(folder), task_path, task_digest: folderDigest(task_path) };
  }
}
