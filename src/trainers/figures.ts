/** The figures that every trainer bridge reports. */
import { type Episode, leadTrace, type Trace } from '../contract/episode.ts';
import { textOf } from '../contract/items.ts';
import type { ChatMessage } from '../contract/wire.ts';
import { type EpisodeSummary, seatMetrics } from '../rewards/metrics/episodes.ts';
import { groupBy, mean } from '../rewards/metrics/statistics.ts';
import { digestOf } from '../runs/store/digest.ts';
import type { Figures } from './trackers/tracker.ts';

/** An episode without its conversations, so that a long run can keep many. */
export interface EpisodeFigures extends EpisodeSummary {
  /** The trace that stands for the episode. Absent if it failed. */
  readonly lead?: { readonly reward: number; readonly correct: number };
}

/** As in Atropos, a reward counts with a floor of 0. A game's reward is shaped, so there solving it counts. */
const correctness = ({ reward, result }: Trace): number =>
  typeof result.is_solved === 'boolean' ? Number(result.is_solved) : Math.max(reward ?? 0, 0);

export function summarize(episode: Episode): EpisodeFigures {
  const trace = episode.ok ? leadTrace(episode) : undefined;
  const traces = episode.traces.map(({ agent, reward, num_turns, result }) => {
    // These are reported under `metrics/`, which a Verifiers environment's names begin with already.
    const fields = Object.entries(digestOf(result)).map(([name, value]) => [name.replace(/^metrics\//, ''), value]);
    return { agent, reward, num_turns, result: Object.fromEntries(fields) };
  });
  return { ok: episode.ok, traces, lead: trace && { reward: trace.reward ?? 0, correct: correctness(trace) } };
}

export const prefixed = (prefix: string, figures: Figures): Figures =>
  Object.fromEntries(Object.entries(figures).map(([name, value]) => [prefix + name, value]));

/** `percent_correct`, a share from 0 to 1, and the mean reward. With nothing scored there is neither. */
export function rewardFigures(tasks: readonly (readonly EpisodeFigures[])[]): Figures {
  const scored = tasks.map((episodes) => episodes.flatMap(({ lead }) => lead ?? [])).filter(({ length }) => length > 0);
  if (scored.length === 0) return {};
  const over = (field: 'reward' | 'correct'): number =>
    mean(scored.map((leads) => mean(leads.map((lead) => lead[field]))));
  return { percent_correct: over('correct'), mean_reward: over('reward') };
}

/** Figures under prime-rl's names, such as `eval/math/effective/policy/pass@1`. */
export const seatFigures = (
  phase: 'train' | 'eval',
  env: string,
  tasks: readonly (readonly EpisodeFigures[])[],
): Figures => (tasks.length > 0 ? prefixed(`${phase}/${env}/`, seatMetrics(tasks)) : {});

/** One task's episodes. */
export interface Played {
  readonly agent: string;
  readonly episodes: readonly EpisodeFigures[];
}

/** Each environment's figures, under its own name: `train/math/mean_reward` and so on. `names` are by agent. */
export function environmentFigures(
  phase: 'train' | 'eval',
  names: Readonly<Record<string, string>>,
  played: readonly Played[],
): Figures {
  const figures = [...groupBy(played, ({ agent }) => names[agent] ?? agent)].map(([name, own]) => {
    const tasks = own.map(({ episodes }) => episodes);
    return { ...prefixed(`${phase}/${name}/`, rewardFigures(tasks)), ...seatFigures(phase, name, tasks) };
  });
  return Object.assign({}, ...figures);
}

/** A chat as plain text, for a table of rollouts. */
export function transcript(messages: readonly ChatMessage[]): string {
  const lines = messages.map(({ role, content, tool_calls }) => {
    const calls = (tool_calls ?? []).map((call) => `${call.function.name}(${call.function.arguments})`);
    return `${role}: ${[textOf(content), ...calls].filter(Boolean).join('\n')}`;
  });
  return lines.join('\n\n');
}
