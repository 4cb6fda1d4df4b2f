/** From a workspace to a reward. */
import { posix } from 'node:path';
import { Failure, isObject, mean, parseOr, type Verdict } from 'ng-gym';
import type { Change, Graded, Workspace } from 'ng-gym/workspace';
import { isPlanted } from './planted.ts';
import type { HarborTask } from './task.ts';

/** How grading went for the task's own solution. A rollout's is held to it. */
export interface Precedent {
  /** The tests need what the agent left running. */
  readonly services: boolean;
  /** Files that would count as planted, had the solution not made them too. */
  readonly allowed: readonly string[];
  /** The one that the grader wrote. */
  readonly file?: string;
  readonly writes?: readonly string[];
  readonly exitCode?: number;
}

/** For a task with no solution, of which nothing is known. */
export const NO_PRECEDENT: Precedent = { services: true, allowed: [] };

const REWARD_FILES = ['reward.json', 'reward.txt'];
const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

const failure = (what: string, { output }: Graded): Failure =>
  new Failure('verifier_error', `${what}; the grader wrote: ${output.trim().slice(-1000) || 'nothing'}`);

/** Named numbers count by `reward`, or else by their mean. */
function rewardIn(graded: Graded, file: string | undefined): Verdict {
  const text = file ? graded.rewards[file]?.trim() : undefined;
  if (text === undefined) throw failure('tests/test.sh left no /logs/verifier/reward.txt or reward.json', graded);
  const given = file === 'reward.json' ? parseOr(text) : NUMBER.test(text) && Number(text);
  const named = isObject(given) ? given : { reward: given };
  const values = Object.values(named).map((value) =>
    file === 'reward.json' && typeof value === 'boolean' ? Number(value) : value,
  );
  if (values.length === 0 || !values.every((value): value is number => Number.isFinite(value))) {
    throw failure(`${file} must hold finite numbers, and has ${JSON.stringify(text.slice(0, 100))}`, graded);
  }
  return {
    reward: 'reward' in named ? Number(named.reward) : mean(values),
    ...(isObject(given) && { rewards: named }),
  };
}

/** Tests run the agent's code, which can then reach for the reward. It shows as a departure from the precedent. */
function tampering({ writes, exitCode }: Graded, precedent: Precedent, workdir: string): string | undefined {
  if (precedent.exitCode !== undefined && exitCode > 128 && exitCode !== precedent.exitCode)
    return 'the grader was killed';
  if (writes === undefined || !precedent.writes) return undefined;
  const count = (paths: readonly string[]): number =>
    paths.filter((path) => path === `/logs/verifier/${precedent.file}`).length;
  if (writes === null || count(writes) > count(precedent.writes))
    return 'the reward was written more often than the grader writes it';
  const isNew = (path: string): boolean => !precedent.writes?.includes(path);
  const late = precedent.services && writes.filter(isNew).find((path) => isPlanted({ path, kind: 'added' }, workdir));
  return late ? `${late} was planted while the grader ran` : undefined;
}

async function runGrader(
  workspace: Workspace,
  task: HarborTask,
  services: boolean,
  undoes: (change: Change) => boolean,
): Promise<Graded> {
  for (const { command, timeout_sec = 60 } of task.file.verifier?.collect ?? [])
    await workspace.run(command, { timeoutS: timeout_sec });
  const graded = await workspace.grade({ ...task.grading, services, undoes });
  if (graded.limit === 'time')
    throw failure(`tests/test.sh passed its timeout_sec of ${task.grading.timeoutS}`, graded);
  return graded;
}

/** Throws a `Failure` if the grader gives no reward. */
export async function grade(workspace: Workspace, task: HarborTask, precedent: Precedent): Promise<Verdict> {
  const { workdir } = workspace;
  const isAskedFor = (path: string): boolean =>
    precedent.allowed.includes(path) || (!task.solution && task.instruction.includes(posix.basename(path)));
  const graded = await runGrader(
    workspace,
    task,
    precedent.services,
    (change) => isPlanted(change, workdir) && !isAskedFor(change.path),
  );
  const details = {
    grader_output: graded.output,
    ...(graded.undone.length > 0 && { undone: graded.undone.slice(0, 50) }),
  };
  const written = REWARD_FILES.filter((name) => name in graded.rewards);
  const verdict = (): Verdict => rewardIn(graded, written.find((name) => name === precedent.file) ?? written[0]);
  const tampered = tampering(graded, precedent, workdir);
  // A grader that died is a failure, unless a reward was put there in its place.
  if (tampered && written.length > 0) return { ...details, reward: 0, tampered };
  if (precedent.file && !written.includes(precedent.file) && verdict().reward > 0) {
    throw failure(`tests/test.sh left no ${precedent.file}, as it does for the solution`, graded);
  }
  return { ...details, ...verdict() };
}

/** Grades the task's own solution, of which nothing is undone. */
export async function gradeSolution(
  workspace: Workspace,
  task: HarborTask,
  services: boolean,
): Promise<{ verdict: Verdict; precedent: Precedent }> {
  const allowed: string[] = [];
  const graded = await runGrader(workspace, task, services, (change) => {
    if (isPlanted(change, workspace.workdir)) allowed.push(change.path);
    return false;
  });
  const file = REWARD_FILES.find((name) => name in graded.rewards);
  return {
    verdict: { grader_output: graded.output, ...rewardIn(graded, file) },
    precedent: { services, allowed, file, writes: graded.writes ?? undefined, exitCode: graded.exitCode },
  };
}
