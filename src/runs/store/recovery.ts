/** Reads what an earlier run left, and checks that this one can go on with it. */

import type { Graph } from '../../config/graph.ts';
import { verifiesGroups } from '../../config/hooks.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { changedFiles } from '../../runtime/fingerprints.ts';
import { pairOf } from '../job.ts';
import { isPlanned, type Plan } from '../plan.ts';
import { digestOf } from './digest.ts';
import type { Journal, Span } from './journal.ts';
import { configChanges, type Manifest } from './manifest.ts';
import { earlierSettings } from './resume.ts';
import type { ScoredDigests } from './scored.ts';

const START_AFRESH = 'restore that to resume, or start afresh with another --output (or --overwrite)';

export function cannotResume(output: string, what: string, ...details: string[]): UsageError {
  return new UsageError([`cannot resume ${output}: ${what}; ${START_AFRESH}`, ...details]);
}

async function taskChange(graph: Graph, earlier: Manifest, plan: Plan, rollouts: Journal): Promise<string> {
  if (earlier.input.rows !== plan.rows)
    return `the run began with ${earlier.input.rows} rows, and now has ${plan.rows}`;
  for await (const { row } of rollouts.recover(graph.log)) {
    const index = Number(row._ng_task_index);
    if (!plan.tasks.hasHash(index, String(row._ng_task_hash)))
      return `task ${index} (counting from 0) is not the one that was scored`;
  }
  return 'a task that has no score yet was edited';
}

/** The settings of a mix by dotted key, since the same files under other weights or agents are other tasks. */
const partsOf = ({ input }: Manifest): Fields =>
  Object.fromEntries(
    (input.parts ?? []).flatMap((part, at) => Object.entries(part).map(([key, value]) => [`mix.${at}.${key}`, value])),
  );

/** Throws `UsageError` if the config or the tasks are not those of the earlier run. */
export async function checkUnchanged(
  graph: Graph,
  plan: Plan,
  { earlier, now }: Readonly<Record<'earlier' | 'now', Manifest>>,
  rollouts: Journal,
): Promise<void> {
  const changes = [
    ...configChanges(earlierSettings(earlier, graph, now.reward_config), now.reward_config),
    ...configChanges(partsOf(earlier), partsOf(now)),
    ...changedFiles(earlier.fingerprints?.prompts, now.fingerprints?.prompts).map((name) => `${name} was edited`),
  ];
  if (changes.length > 0)
    throw cannotResume(rollouts.path, 'the config has changed in ways that can change a reward', ...changes);
  if (earlier.input.sha256 !== plan.sha256 && earlier.input.tasks_sha256 !== plan.tasks_sha256) {
    const detail = await taskChange(graph, earlier, plan, rollouts);
    throw cannotResume(rollouts.path, `the tasks in the input ${plan.path} have changed`, detail);
  }
  // Not refused, since mending a crash and then retrying its failures is what a resume is for.
  for (const name of changedFiles(earlier.fingerprints?.code, now.fingerprints?.code)) {
    graph.log.warn(
      `${name} has changed, and earlier rollouts keep their rewards; if its scoring changed, use --overwrite`,
    );
  }
}

/** A line that must leave the output. A torn one is whole, but its group has lost a member. */
export interface Unsound extends Span {
  readonly why: 'torn' | 'foreign';
}

/** Fills `scored` with digests, and gives the other lines in the file's order. */
export async function recoverScored(
  graph: Graph,
  plan: Plan,
  rollouts: Journal,
  scored: ScoredDigests,
  { foreign_lines }: Manifest,
): Promise<Unsound[]> {
  const foreign = new Set<number | undefined>(foreign_lines);
  const unsound: Unsound[] = [];
  const groupOf = new Map([...plan.groups.members.values()].flatMap((pairs) => pairs.map((pair) => [pair, pairs])));
  // A Python server takes groups of one size alone, which older runs did not write down.
  const sizeIsFixed = [...graph.servers.values()].some(
    (node) => node.placement.kind === 'python' && verifiesGroups(node),
  );
  // A group's members wait here until it is known to be whole.
  const members = new Map<string, { readonly digest: Fields; readonly span: Span }>();
  for await (const { row, number, start, length } of rollouts.recover(graph.log)) {
    if (foreign.size > 0 && foreign.has(rollouts.checksumAt({ start, length }))) {
      graph.log.warnOnce(`lines of ${rollouts.path} were edited while it was being written; they are made again`);
      unsound.push({ start, length, why: 'foreign' });
      continue;
    }
    const [pair, group] = [pairOf(row), groupOf.get(pairOf(row))];
    const refusal = (what: string): UsageError => cannotResume(rollouts.path, `line ${number} ${what}`);
    if (!isPlanned(plan, row)) throw refusal(`is rollout ${pair}, which a lower --limit or --num-repeats leaves out`);
    if (group && group.length !== (row._ng_group_size ?? (sizeIsFixed && group.length)))
      throw refusal(
        `was scored in a group of ${row._ng_group_size ?? 1}, and its task now has ${group.length} repeats`,
      );
    if (scored.has(pair) || members.has(pair))
      throw new UsageError(`${rollouts.path}:${number} repeats rollout ${pair}; remove that line`);
    if (!group) scored.add(digestOf(row));
    else members.set(pair, { digest: digestOf(row), span: { start, length } });
    if (!group?.every((other) => members.has(other))) continue;
    for (const other of group) {
      scored.add(members.get(other)?.digest as Fields);
      members.delete(other);
    }
  }
  for (const { span } of members.values()) unsound.push({ ...span, why: 'torn' });
  return unsound.sort((a, b) => a.start - b.start);
}
