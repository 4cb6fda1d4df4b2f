import { Failure, type FailureKind } from './failure.ts';
import type { Turn, TurnGroup } from './turns.ts';
import type { Fields, ModelResponse, ResponseParams } from './wire.ts';

export interface EpisodeError {
  /** prime-rl's name for the kind of error. */
  readonly type: string;
  readonly message: string;
  readonly failure_kind: FailureKind;
  readonly status_code?: number;
  readonly fatal?: boolean;
}

/** One conversation of one seat. */
export interface Trace {
  readonly id: string;
  readonly ok: boolean;
  readonly errors: readonly EpisodeError[];
  /** Null when the episode failed, or for an untrainable trace that nothing scored. */
  readonly reward: number | null;
  readonly agent: { readonly name: string; readonly trainable: boolean };
  readonly info: Fields & { readonly episode_id: string };
  readonly num_turns: number;
  /** Why it ended early, such as `max_turns` or `context_overflow`. */
  readonly stop_condition: string | null;
  readonly responses_create_params: ResponseParams;
  /** Every item after the prompt. Null if the model never replied. */
  readonly response: ModelResponse | null;
  /** The verdict's other fields. */
  readonly result: Fields;
  /** From a turn-based agent: each reply's reward and action. `info.initial` is then the state before the first. */
  readonly turns?: readonly Turn[];
  /** From a best-of-G agent: one scored group a turn. A trainer takes these in place of the trace. */
  readonly groups?: readonly TurnGroup[];
}

/** One run of an agent on one task. `ok` alone says whether it succeeded. */
export interface Episode {
  readonly id: string;
  readonly env: string;
  readonly ok: boolean;
  readonly errors: readonly EpisodeError[];
  /** In the order in which they began. The first trainable one stands for the episode in a rollout row. */
  readonly traces: readonly Trace[];
  /** The policy's finished answer, when only its scoring failed. */
  readonly unscored?: ModelResponse;
}

function errorType(kind: FailureKind): string {
  if (kind === 'empty_trajectory') return 'EmptyTrajectory';
  if (kind === 'cancelled') return 'Cancelled';
  if (kind === 'bad_row') return 'TaskError';
  if (kind === 'tool_failed') return 'ToolsetError';
  if (kind.endsWith('_timeout')) return 'TimeoutError';
  return /^(provider|transport|context|content)_/.test(kind) ? 'ProviderError' : 'EnvError';
}

export function episodeError({ kind, message, status, fatal }: Failure): EpisodeError {
  return {
    type: errorType(kind),
    message,
    failure_kind: kind,
    ...(status && { status_code: status }),
    ...(fatal && { fatal }),
  };
}

/** Why an episode that is not ok failed. */
export function failureOf(episode: Episode): Failure {
  const error = episode.errors.find(({ fatal }) => fatal) ?? episode.errors[0];
  const details = { fatal: error?.fatal, status: error?.status_code, response: episode.unscored };
  return new Failure(error?.failure_kind ?? 'agent_run_error', error?.message ?? 'the episode failed', details);
}

function flawOf({ agent, num_turns, reward, turns = [], groups = [] }: Trace): Failure | undefined {
  if (num_turns === 0) return new Failure('empty_trajectory', `a trace of ${agent.name} has no model reply`);
  if (reward === null ? agent.trainable : !Number.isFinite(reward)) {
    return new Failure('agent_run_error', `a trace of ${agent.name} needs a finite reward, and has ${reward}`);
  }
  const scores = groups.flatMap(({ alternatives }) => alternatives.map(({ score }) => score));
  if (!turns.every((turn) => Number.isFinite(turn.reward)) || !scores.every(Number.isFinite)) {
    return new Failure('agent_run_error', `a turn of ${agent.name} has no finite reward`);
  }
  return undefined;
}

/**
 * The one place that decides whether an episode succeeded. If anything failed, if a trace has no steps, or if there
 * is no trace, then the episode and all of its traces are failed and lose their rewards.
 */
export function sealEpisode(id: string, env: string, drafts: readonly Trace[], failure?: Failure): Episode {
  const own = drafts.map((trace) => {
    const flaw = failure || trace.errors.length > 0 ? undefined : flawOf(trace);
    return flaw ? [episodeError(flaw)] : trace.errors;
  });
  const errors = failure ? [episodeError(failure)] : own.flat();
  if (drafts.length === 0 && !failure) {
    errors.push({ type: 'EmptyEpisode', message: 'the agent started no trace', failure_kind: 'agent_run_error' });
  }
  const [cause] = errors;
  if (!cause) return { id, env, ok: true, errors, traces: drafts.map((trace) => ({ ...trace, ok: true })) };

  const inherited: EpisodeError = { ...cause, type: 'EpisodeFailed' };
  const traces = drafts.map((trace, index): Trace => {
    const traceErrors = own[index]?.length ? own[index] : [inherited];
    // Per-turn rewards go too, so that nothing of a failed episode can be trained on.
    const { turns, groups, ...rest } = trace;
    return { ...rest, ok: false, reward: null, result: {}, errors: traceErrors };
  });
  return { id, env, ok: false, errors, traces, ...(failure?.response && { unscored: failure.response }) };
}

/** Whether a trace is a further conversation of a harness's run, and no attempt of its own. It shares the main one's reward. */
export const isFurtherConversation = ({ info }: Trace): boolean => (info.conversation ?? 'main') !== 'main';

/** The trace whose answer and reward stand for the episode: the first trainable one, else the first with a reward. */
export function leadTrace({ traces }: Episode): Trace | undefined {
  return traces.find(({ agent }) => agent.trainable) ?? traces.find(({ reward }) => reward !== null);
}
