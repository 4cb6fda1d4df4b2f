/** Turns tasks into jobs: one a rollout, or one a group where a server scores whole groups. */
import { createHash } from 'node:crypto';
import { allAgents, type Graph, type ServerNode } from '../config/graph.ts';
import { groupScorerOf, groupSizesProblem } from '../config/hooks.ts';
import { UsageError } from '../contract/failure.ts';
import { taskKeyOf } from '../runtime/groups/place.ts';
import { callIdOf, type Job, type Rollout } from './job.ts';
import type { InputTask } from './tasks.ts';

const rolloutsOf = (task: InputTask): Rollout[] =>
  Array.from({ length: task.repeats }, (_, repeat) => ({
    task,
    rolloutIndex: task.firstRollout + repeat,
    stored: task.stored,
  }));

/** The groups of an input. The rows of one task make one group, wherever they lie. */
export class Groups {
  /** Each group's rollouts, as `task:rollout`, by its key. */
  readonly members = new Map<string, string[]>();
  readonly #scorers: ReadonlyMap<string, ServerNode | undefined>;

  constructor(graph: Graph) {
    this.#scorers = new Map(allAgents(graph).map((agent) => [agent.name, groupScorerOf(agent, graph.servers)]));
  }

  /** Whether any agent of the graph is scored in groups. */
  get possible(): boolean {
    return [...this.#scorers.values()].some(Boolean);
  }

  /** A task whose rollouts are scored one by one has none. */
  keyOf(task: InputTask): string | undefined {
    if (task.problem !== undefined) return undefined;
    const scorer = this.#scorers.get(task.agent);
    return (
      scorer && `${task.index}/${task.agent}/${createHash('sha1').update(taskKeyOf(scorer, task.row)).digest('hex')}`
    );
  }

  add(task: InputTask): void {
    const key = this.keyOf(task);
    if (key) this.members.set(key, [...(this.members.get(key) ?? []), ...rolloutsOf(task).map(callIdOf)]);
  }

  /** Throws `UsageError` if a server could score none of its groups. */
  demandSizes(): void {
    for (const [agent, scorer] of this.#scorers) {
      const own = [...this.members].filter(([key]) => key.includes(`/${agent}/`));
      const problem =
        scorer &&
        groupSizesProblem(
          scorer,
          own.map(([, members]) => members.length),
        );
      if (problem) throw new UsageError(problem);
    }
  }
}

/**
 * A task's repeats go together, which lets an endpoint reuse their prefix. `toDo` leaves a rollout out, or adds to it.
 * The repeats of a row that `groups` has not been given are a group by themselves.
 */
export async function* jobsOf(
  graph: Graph,
  tasks: AsyncIterable<InputTask>,
  groups: Groups,
  toDo: (rollout: Rollout, pair: string) => Rollout | undefined = (rollout) => rollout,
): AsyncIterable<Job> {
  const gathering = new Map<string, Rollout[]>();
  for await (const task of tasks) {
    const key = groups.keyOf(task);
    const rollouts = rolloutsOf(task).flatMap((rollout) => toDo(rollout, callIdOf(rollout)) ?? []);
    if (key === undefined) for (const rollout of rollouts) yield [rollout];
    if (key === undefined || rollouts.length === 0) continue;
    const members = [...(gathering.get(key) ?? []), ...rollouts];
    const size = groups.members.get(key)?.length ?? task.repeats;
    if (size === 1) graph.log.warnOnce(`${task.agent} is scored in groups, and a task has one rollout; add repeats`);
    if (members.length < size) gathering.set(key, members);
    else {
      gathering.delete(key);
      yield members;
    }
  }
}
