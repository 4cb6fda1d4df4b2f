import type { GroupMember } from '../../contract/define.ts';
import { Failure } from '../../contract/failure.ts';
import type { Call, GroupPlace } from '../../contract/links.ts';
import type { ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import { onAbort, reasonOf, Scope, untilAborted } from '../../support/abort.ts';
import { Lobby } from './lobby.ts';

export type ScoreGroup = (
  task: Row,
  members: readonly GroupMember<unknown>[],
  call: Call,
) => Promise<readonly Verdict[]>;

interface Waiter {
  readonly task: Row;
  readonly member: GroupMember<unknown>;
  readonly call: Call;
  resolve(verdict: Verdict): void;
  reject(error: unknown): void;
}

/** Where answers wait, at a resources server, until their group is whole. No part of a group is ever scored. */
export class Cohorts {
  readonly #lobby = new Lobby<Waiter>();

  constructor(private readonly score: ScoreGroup) {}

  /** A member whose call ends while it waits frees its place for another. */
  join(place: GroupPlace, task: Row, member: GroupMember<unknown>, call: Call): Promise<Verdict> {
    let unwatch = (): void => {};
    const verdict = new Promise<Verdict>((resolve, reject) => {
      if (call.signal.aborted) throw reasonOf(call.signal);
      const { table, index, full } = this.#lobby.seat(place, { task, member, call, resolve, reject }, (members) => ({
        members,
      }));
      if (full) return void this.#settle([...table.members] as Waiter[]);
      unwatch = onAbort(call.signal, (reason) => {
        table.members[index] = undefined;
        if (!table.members.some(Boolean)) this.#lobby.remove(place.id, table);
        reject(reason);
      });
    });
    return verdict.finally(() => unwatch());
  }

  /** A member that leaves now takes its session with it, so the others fail too. The first pays for the judges. */
  async #settle(waiters: readonly Waiter[]): Promise<void> {
    const { task, call } = waiters[0] as Waiter;
    const scope = new Scope(call.signal);
    const unwatch = waiters.map((each) => onAbort(each.call.signal, (reason) => scope.abort(reason)));
    try {
      const members = waiters.map(({ member }) => member);
      const scoring = this.score(task, members, { ...call, signal: scope.signal, group: undefined });
      for (const [index, verdict] of (await untilAborted(scoring, scope.signal)).entries())
        waiters[index]?.resolve(verdict);
    } catch (error) {
      for (const { reject } of waiters) reject(error);
    } finally {
      for (const stop of unwatch) stop();
      scope.end();
    }
  }
}

/** Notes on a rollout's call that it has asked for its group's verdicts. It may do that once. */
export function noteAnswer({ group }: Call, server: string, response: ModelResponse): void {
  if (!group) return;
  if (group.answer && group.size > 1) {
    throw new Failure(
      'agent_run_error',
      `${server} scores whole groups, so an episode can have only one answer verified`,
    );
  }
  group.answer = response;
}
