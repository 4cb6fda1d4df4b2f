/** The cohorts of NeMo Gym's genrm_compare: groups that a caller posts to `/verify`, member by member. */
import { createHash, randomUUID } from 'node:crypto';
import type { ServerNode } from '../../config/graph.ts';
import { Failure } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { Call, GroupPlace } from '../../contract/links.ts';
import type { ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import { LONGEST_TIMER_MS } from '../../support/abort.ts';
import { taskKeyOf } from './place.ts';

/** The keys by which a server asks for these rules. */
interface CohortKeys {
  readonly cohort_collection_timeout_s?: number;
  readonly cohort_result_ttl_s?: number | null;
  readonly max_terminal_cohorts?: number;
}

interface Cohort {
  readonly id: string;
  readonly attempt: number;
  readonly task: string;
  readonly controller: AbortController;
  readonly members: Map<number, { readonly digest: string; readonly verdict: Promise<Verdict> }>;
  /** Ends the wait for members, and later the keeping of their verdicts. */
  timer?: NodeJS.Timeout;
}

/** A request that contradicts an earlier one. It is answered with 409, and the cohort goes on without it. */
export class Conflict extends Failure {
  constructor(message: string) {
    super('bad_row', message, { status: 409 });
  }
}

const digestOf = (text: string): string => createHash('sha1').update(text).digest('hex');

const after = (seconds: number, act: () => void): NodeJS.Timeout =>
  setTimeout(act, Math.min(seconds * 1000, LONGEST_TIMER_MS)).unref();

export const keepsCohorts = ({ config }: ServerNode): boolean => 'cohort_collection_timeout_s' in config;

/**
 * A member that is posted again gets the same verdict, and one that has changed is refused. A newer
 * `_ng_group_attempt` ends the older. Members outlive their requests, so a caller that hangs up may come back.
 */
export class PostedCohorts {
  readonly #cohorts = new Map<string, Cohort>();
  /** The keys of the named cohorts that are over, oldest first. */
  readonly #ended = new Set<string>();
  readonly #keys: CohortKeys;

  constructor(private readonly node: ServerNode) {
    this.#keys = node.config;
  }

  /** Gives a member's verdict. `verify` is called once for each member, with the call that joins it to the others. */
  join(
    place: GroupPlace,
    row: Row,
    response: ModelResponse,
    call: Call,
    verify: (call: Call) => Promise<Verdict>,
  ): Promise<Verdict> {
    const named = (row._ng_group_id ?? undefined) !== undefined;
    const part = Math.floor(Number(row._ng_rollout_index ?? 0) / place.size);
    const key = named ? stringifyJson([row._ng_group_id, part]) : place.id;
    const cohort = this.#cohortFor(key, row, place.size);
    const digest = digestOf(stringifyJson(response));
    const index = place.index ?? Array.from({ length: place.size }).findIndex((_, at) => !cohort.members.has(at));
    const earlier =
      index < 0 ? [...cohort.members.values()].find((each) => each.digest === digest) : cohort.members.get(index);
    if (earlier?.digest === digest) return earlier.verdict;
    if (index < 0) throw new Conflict(`its group has all ${place.size} members; give the next its own _ng_group_id`);
    if (earlier)
      throw new Conflict(`its group has another response at index ${index}; raise _ng_group_attempt to start again`);

    const verdict = verify({
      ...call,
      signal: cohort.controller.signal,
      group: { id: cohort.id, size: place.size, index },
    });
    cohort.members.set(index, { digest, verdict });
    if (cohort.members.size === place.size) clearTimeout(cohort.timer);
    // With no name and no index, the next request begins another cohort.
    if (cohort.members.size === place.size && !named && place.index === undefined) this.#forget(key, cohort);
    void verdict
      .catch((error) => cohort.controller.abort(Failure.from(error, 'verifier_error')))
      .then(() => (named ? this.#keep(key, cohort) : this.#forget(key, cohort)));
    return verdict;
  }

  #cohortFor(key: string, row: Row, size: number): Cohort {
    const [attempt, task] = [Number(row._ng_group_attempt ?? 0), digestOf(taskKeyOf(this.node, row))];
    const known = this.#cohorts.get(key);
    if (known && known.task !== task)
      throw new Conflict('its group has another prompt or principle; give each task its own _ng_group_id');
    if (known && known.attempt > attempt)
      throw new Conflict(`attempt ${attempt} of its group was superseded by attempt ${known.attempt}`);
    if (known?.attempt === attempt) return known;
    if (known) {
      known.controller.abort(
        new Failure('cancelled', `attempt ${known.attempt} of its group was superseded by attempt ${attempt}`),
      );
      this.#forget(key, known);
    }
    const seconds = this.#keys.cohort_collection_timeout_s as number;
    const message = `its group did not get all ${size} members in ${seconds} s (cohort_collection_timeout_s); keep a whole group in flight, or post to the agent's /run`;
    const controller = new AbortController();
    const timer = after(seconds, () => controller.abort(new Failure('agent_timeout', message)));
    const cohort = { id: randomUUID(), attempt, task, controller, members: new Map(), timer };
    this.#cohorts.set(key, cohort);
    return cohort;
  }

  #keep(key: string, cohort: Cohort): void {
    if (this.#cohorts.get(key) !== cohort || this.#ended.has(key)) return;
    const { cohort_result_ttl_s: seconds, max_terminal_cohorts: most = Infinity } = this.#keys;
    clearTimeout(cohort.timer);
    if (seconds) cohort.timer = after(seconds, () => this.#forget(key, cohort));
    const [oldest = key] = this.#ended.add(key);
    if (this.#ended.size > most) this.#forget(oldest, this.#cohorts.get(oldest) as Cohort);
  }

  #forget(key: string, cohort: Cohort): void {
    clearTimeout(cohort.timer);
    if (this.#cohorts.get(key) !== cohort) return;
    this.#cohorts.delete(key);
    this.#ended.delete(key);
  }
}
