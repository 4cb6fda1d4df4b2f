/** Counts a run's tokens as they are spent, and holds it to its budgets. */
import type { Graph } from '../config/graph.ts';
import { UsageError } from '../contract/failure.ts';
import type { UsageByModel } from '../contract/links.ts';
import { reachableFrom } from '../runtime/reach.ts';
import { suggest } from '../support/nearest.ts';
import { addUsage, type Cost, costOf, pricesOf, tokensIn } from './cost.ts';
import { type Executor, type Job, type Outcome, pairOf } from './job.ts';

export interface Spent {
  readonly tokens: number;
  readonly cost: number;
}

/** A rollout with this many model calls is likely to be in a loop. */
const MANY_CALLS = 100;
const MOST_WARNINGS = 3;
/** Under a budget, this many start before any has shown what a rollout takes. */
const FIRST_IN_FLIGHT = 8;
const [LOOK_MS, LOOK_UNDER_BUDGET_MS] = [500, 50];

function callsIn(usage: UsageByModel): number {
  let calls = 0;
  for (const model in usage) calls += usage[model]?.calls ?? 0;
  return calls;
}

/** Throws `UsageError` for a price of no model, and for a budget of cost that some model's calls would escape. */
export function checkPrices(graph: Graph, agents: readonly string[]): void {
  const { budget_cost, model_prices } = graph.settings;
  const isModel = ({ type }: { readonly type: string }): boolean => type === 'responses_api_models';
  const names = [...graph.servers.values()].filter(isModel).map(({ name }) => name);
  const stray = Object.keys(model_prices ?? {}).find((name) => !names.includes(name));
  if (stray) throw new UsageError(`--price ${stray}: the config has no such model server; ${suggest(stray, names)}`);
  const unpriced = reachableFrom(graph, agents, true).filter((node) => isModel(node) && !pricesOf(graph, node));
  if (!budget_cost || unpriced.length === 0) return;
  const flags = unpriced.map(({ name }) => `--price ${name}=INPUT,OUTPUT`).join(' ');
  throw new UsageError(`--budget-cost needs every model's prices, for a million tokens; add ${flags}`);
}

export class Spending {
  readonly hasBudget: boolean;
  /** Of the rollouts that have ended, in this sitting or an earlier one, whether or not a file holds them. */
  readonly #ended: UsageByModel;
  readonly #shareAtStart: number;
  /** Of those in flight, when they were last looked at. */
  #live = new Map<string, UsageByModel>();
  #liveTotal: UsageByModel = {};
  #endedSinceLook: string[] | undefined;
  #inFlight = 0;
  #finished = 0;
  #wake = (): void => {};
  readonly #warned = new Set<string>();

  constructor(
    private readonly graph: Graph,
    earlier: UsageByModel = {},
    /** By other runs under the same budgets. */
    private readonly elsewhere: Spent = { tokens: 0, cost: 0 },
  ) {
    this.hasBudget = Boolean(graph.settings.budget_tokens ?? graph.settings.budget_cost);
    this.#ended = addUsage({}, earlier);
    this.#shareAtStart = this.#shareOf(earlier);
  }

  get usage(): UsageByModel {
    return addUsage(addUsage({}, this.#ended), this.#liveTotal);
  }

  costOf(usage: UsageByModel): Cost | null {
    return costOf(usage, (model) => pricesOf(this.graph, this.graph.servers.get(model)));
  }

  /** Says which budget is spent, if one is. */
  spentBudget(): Error | undefined {
    const { budget_tokens, budget_cost } = this.graph.settings;
    const { tokens, cost } = this.#spentOn(this.usage);
    if (budget_tokens && tokens >= budget_tokens)
      return new BudgetSpent(`the budget of ${budget_tokens} tokens is spent; raise --budget-tokens, or leave it out`);
    if (!budget_cost || cost < budget_cost) return undefined;
    return new BudgetSpent(`the cost budget of ${budget_cost} is spent; raise --budget-cost, or leave it out`);
  }

  /** Waits while those in flight are likely to spend what is left. Gives the budget that is spent, if one is. */
  async untilAffordable(): Promise<Error | undefined> {
    for (;;) {
      const share = this.#shareOf(this.#ended);
      const each = (share - this.#shareAtStart) / Math.max(1, this.#finished);
      // The first to end are the shortest, so their mean is trusted only for a few more.
      const fits = share + this.#inFlight * each < 1 && this.#inFlight < FIRST_IN_FLIGHT + 2 * this.#finished;
      const spent = this.spentBudget();
      if (spent || fits || this.#inFlight === 0) return spent;
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
  }

  begin(job: Job): void {
    this.#inFlight += job.length;
    // A stored answer's calls have been counted, and come again with its outcome.
    for (const { stored } of job) if (stored?.usage) addUsage(this.#ended, stored.usage, -1);
  }

  end(outcomes: readonly Outcome[]): void {
    for (const { digest, failure } of outcomes) {
      const usage = (digest._ng_usage ?? {}) as UsageByModel;
      addUsage(this.#ended, usage);
      const calls = callsIn(usage);
      if (calls >= MANY_CALLS) this.#warnOfCalls(pairOf(digest), calls);
      if (this.hasBudget && !failure) this.#warnOfUncounted(usage);
      this.#endedSinceLook?.push(pairOf(digest));
      if (this.#live.size === 0) continue;
      addUsage(this.#liveTotal, this.#live.get(pairOf(digest)), -1);
      this.#live.delete(pairOf(digest));
    }
    this.#inFlight -= outcomes.length;
    this.#finished += outcomes.length;
    this.#wake();
  }

  /**
   * Keeps looking at the rollouts in flight, until the function that it gives is called. A spent budget lets them end
   * by themselves, but calls `stop` once one of them has made very many calls.
   */
  watch(executor: Executor, stop: (error: Error) => void, onChange?: () => void): () => void {
    const look = async (): Promise<void> => {
      if (this.#endedSinceLook) return;
      const [before, ended] = [callsIn(this.#liveTotal), [] as string[]];
      this.#endedSinceLook = ended;
      const live = new Map(await executor.usage?.());
      this.#endedSinceLook = undefined;
      for (const id of ended) live.delete(id);
      this.#live = this.#inFlight > 0 ? live : new Map();
      this.#liveTotal = [...this.#live.values()].reduce((total, usage) => addUsage(total, usage), {});
      const looping = [...this.#live].filter(([, usage]) => callsIn(usage) >= MANY_CALLS);
      for (const [id, usage] of looping) this.#warnOfCalls(id, callsIn(usage));
      const spent = looping.length > 0 && this.spentBudget();
      if (spent) stop(spent);
      if (callsIn(this.#liveTotal) !== before) onChange?.();
    };
    const timer = setInterval(() => look().catch(stop), this.hasBudget ? LOOK_UNDER_BUDGET_MS : LOOK_MS).unref();
    return () => clearInterval(timer);
  }

  #spentOn(usage: UsageByModel): Spent {
    const { tokens, cost } = this.elsewhere;
    return { tokens: tokens + tokensIn(usage), cost: cost + (this.costOf(usage)?.total ?? 0) };
  }

  /** Of the budget that is nearest to being spent. */
  #shareOf(usage: UsageByModel): number {
    const { budget_tokens, budget_cost } = this.graph.settings;
    const { tokens, cost } = this.#spentOn(usage);
    return Math.max(budget_tokens ? tokens / budget_tokens : 0, budget_cost ? cost / budget_cost : 0);
  }

  #warnOfCalls(id: string, calls: number): void {
    if (this.#warned.has(id) || this.#warned.size === MOST_WARNINGS) return;
    this.#warned.add(id);
    this.graph.log.warn(
      `rollout ${id} has made ${calls} model calls, and may be in a loop; cap it with the agent's max_steps or a seat's max_turns, and the run with --budget-tokens`,
    );
  }

  #warnOfUncounted(usage: UsageByModel): void {
    for (const [model, { calls, input_tokens, output_tokens }] of Object.entries(usage)) {
      if (calls > 0 && input_tokens + output_tokens === 0)
        this.graph.log.warnOnce(`${model} reports no tokens, so the budget cannot count its calls`);
    }
  }
}

/** Why a run stopped that could have gone on. */
export class BudgetSpent extends Error {}
