import { type Episode, isFurtherConversation, type Trace } from '../contract/episode.ts';
import { groupBy, mean } from './metrics/statistics.ts';

export const ALGORITHMS = ['grpo', 'hierarchical_grpo', 'rae'] as const;
export type Algorithm = (typeof ALGORITHMS)[number];

export interface AdvantageOptions {
  readonly algorithm?: Algorithm;
  /** `hierarchical_grpo`: seats compared within their episode. The default is those with several traces in one. */
  readonly episode_agents?: readonly string[];
  /** `rae`: the weight that the moving average keeps at each update. The default is 0.95. */
  readonly decay?: number;
}

/** A trace that may be trained on. */
export type TrainableTrace = Trace & { readonly reward: number };

/** The only traces that may be tokenised, or enter a baseline: the trainable ones of episodes that are ok. */
export function trainableTraces(episodes: readonly Episode[]): TrainableTrace[] {
  return episodes
    .flatMap(({ ok, traces }) => (ok ? traces : []))
    .filter((trace): trace is TrainableTrace => trace.ok && trace.agent.trainable && trace.reward !== null);
}

/** Each reward less the mean. Equal rewards give exactly 0, which a rounded mean would not. */
function centred(traces: readonly TrainableTrace[]): [string, number][] {
  const first = traces[0]?.reward ?? 0;
  const shift = mean(traces.map(({ reward }) => reward - first));
  return traces.map(({ id, reward }) => [id, reward - first - shift]);
}

/**
 * Gives the traces of a group their advantages, seat by seat. Keep one for a whole run: `rae` has a memory.
 * @example new Advantages({ algorithm: 'hierarchical_grpo' }).of(episodes).get(trace.id)
 */
export class Advantages {
  /** `rae`'s moving averages, by environment and seat. */
  readonly #averages: Map<string, number>;

  constructor(
    private readonly options: AdvantageOptions = {},
    averages: Map<string, number> = new Map(),
  ) {
    this.#averages = averages;
  }

  /** By trace id, for the episodes of one task. A failed or untrainable trace has no entry. */
  of(episodes: readonly Episode[]): Map<string, number> {
    const all = trainableTraces(episodes);
    const attempts = all.filter((trace) => !isFurtherConversation(trace));
    const seats = groupBy(attempts, ({ agent }) => agent.name);
    const advantages = new Map(
      [...seats].flatMap(([seat, traces]) => this.#ofSeat(episodes[0]?.env ?? '', seat, traces)),
    );
    for (const { id, info } of all.filter(isFurtherConversation)) {
      const main = attempts.find((trace) => trace.info.episode_id === info.episode_id);
      advantages.set(id, advantages.get(main?.id ?? '') ?? 0);
    }
    return advantages;
  }

  #ofSeat(env: string, seat: string, traces: readonly TrainableTrace[]): [string, number][] {
    const { algorithm = 'grpo', episode_agents, decay = 0.95 } = this.options;
    if (algorithm === 'grpo') return centred(traces);
    if (algorithm === 'hierarchical_grpo') {
      const siblings = [...groupBy(traces, ({ info }) => info.episode_id).values()];
      const within = episode_agents?.includes(seat) ?? siblings.some(({ length }) => length > 1);
      return within ? siblings.flatMap(centred) : centred(traces);
    }
    const key = `${env}/${seat}`;
    return traces.map(({ id, reward }) => {
      const average = this.#averages.get(key) ?? 0;
      this.#averages.set(key, decay * average + (1 - decay) * reward);
      return [id, reward - average];
    });
  }
}
