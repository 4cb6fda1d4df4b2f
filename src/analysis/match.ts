/** Finds the same task in two runs. */
import { UsageError } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import { groupBy, listAt } from '../rewards/metrics/statistics.ts';
import { asName, fieldAt, hashOf, ID_FIELDS, idOf, objectsIn, promptIn, titleOf } from './fields.ts';
import type { Run } from './run.ts';

/** One task's outcomes in one run. */
export interface TaskScores {
  /** Its `Rollout.task`. */
  readonly task: string;
  readonly title: string;
  /** What each way of matching knows it by. */
  readonly keys: Record<string, string | undefined>;
  readonly rewards: number[];
  failures: number;
}

export type Pair = readonly [TaskScores, TaskScores];

const INDEX = '_ng_task_index';
/** The strictest first. The last lets two runs differ in their system prompts. */
const BY_CONTENT = ['content', 'prompt and answer key', 'prompt', 'prompt without system messages'] as const;
/** What tells apart tasks that have one prompt. */
const ANSWER_KEY = ['expected_answer', 'ground_truth', 'seed', 'scramble'];

function keysOf(row: Fields): TaskScores['keys'] {
  const prompt = promptIn(row);
  const spoken = prompt.filter(({ role }) => role !== 'system' && role !== 'developer');
  const gold = [...ANSWER_KEY.map((field) => asName(row[field])), objectsIn(row.rubric).map((item) => item.question)];
  const whole = prompt.length > 0 ? hashOf(prompt) : undefined;
  return {
    content: asName(row._ng_task_hash),
    'prompt and answer key': whole && hashOf([whole, gold]),
    prompt: whole,
    'prompt without system messages': spoken.length > 0 ? hashOf(spoken) : undefined,
    id: idOf(row),
    [INDEX]: asName(row[INDEX]),
  };
}

/** A run's rewards and failures by task, for each group of its rows. With `key`, rows that share that field are one task. */
export async function scoresByGroup(
  run: Run,
  groupOf: (row: Fields) => string | undefined,
  key?: string,
): Promise<Map<string | undefined, TaskScores[]>> {
  const [groups, tasks] = [new Map<string | undefined, TaskScores[]>(), new Map<string, TaskScores>()];
  for await (const { row, task, reward } of run) {
    const [group, given] = [groupOf(row), key && asName(fieldAt(row, key))];
    const name = `${group}\n${given ? `${key}=${given}` : task}`;
    let own = tasks.get(name);
    if (!own) {
      const keys = key ? { [key]: given } : keysOf(row);
      own = { task, title: given ?? titleOf(row) ?? `task ${task}`, keys, rewards: [], failures: 0 };
      tasks.set(name, own);
      listAt(groups, group).push(own);
    }
    if (reward === undefined) own.failures++;
    else own.rewards.push(reward);
  }
  return groups;
}

/** The tasks that one way of matching tells apart. A key that two of them share names neither. */
function uniqueBy(tasks: readonly TaskScores[], way: string): Map<string, TaskScores> {
  const unique = new Map<string, TaskScores>();
  for (const [key, [only, ...others]] of groupBy(tasks, ({ keys }) => keys[way])) {
    if (key !== undefined && only && others.length === 0) unique.set(key, only);
  }
  return unique;
}

export interface Matching {
  readonly by: string;
  readonly pairs: readonly Pair[];
}

/** Undefined if this way tells no tasks apart in one of the runs. */
function matchBy(a: readonly TaskScores[], b: readonly TaskScores[], by: string): Matching | undefined {
  const [left, right] = [uniqueBy(a, by), uniqueBy(b, by)];
  if (left.size === 0 || right.size === 0) return undefined;
  const pairs = [...left].flatMap(([key, task]): Pair[] => {
    const other = right.get(key);
    return other ? [[task, other]] : [];
  });
  return { by, pairs };
}

/** Pairs tasks in whichever way finds the most: by id or by content. Only rows with neither go by their index. */
export function matchTasks(
  a: readonly TaskScores[],
  b: readonly TaskScores[],
  notices: Set<string>,
  key?: string,
): Matching {
  if (key) {
    const matching = matchBy(a, b, key);
    if (!matching) throw new UsageError(`--key ${key}: one of the runs has no row with that field; name one in both`);
    return matching;
  }
  const byContent = BY_CONTENT.flatMap((way) => matchBy(a, b, way) ?? []);
  // An id that is only a row's number gives itself away: the same content turns up under another one.
  const renumbered = byContent.some(({ pairs }) =>
    pairs.some(([x, y]) => x.keys.id !== y.keys.id && x.keys.id && y.keys.id),
  );
  const byId = renumbered ? undefined : matchBy(a, b, 'id');
  const [best] = [...(byId ? [byId] : []), ...byContent].sort((x, y) => y.pairs.length - x.pairs.length);
  if (best) {
    const reworded = best.pairs.filter(([x, y]) => x.keys.prompt && y.keys.prompt && x.keys.prompt !== y.keys.prompt);
    if (reworded.length > 0) notices.add(`${reworded.length} tasks matched by ${best.by} have different prompts`);
    return best;
  }
  const byIndex = matchBy(a, b, INDEX);
  if (!byIndex) {
    const ids = ID_FIELDS.slice(0, 3).join(', ');
    throw new UsageError(`the rows have no id (such as ${ids}), prompt or ${INDEX} to match by; pass --key FIELD`);
  }
  notices.add(
    `no id or content tells the tasks apart, so they are matched by ${INDEX}; that holds only if both runs had the same input`,
  );
  return byIndex;
}
