/** Our episodes in the shapes of Verifiers' `WireEpisode`. */
import type { Episode, EpisodeError, Trace } from '../../contract/episode.ts';
import { textOf } from '../../contract/items.ts';
import type { ChatMessage, Fields } from '../../contract/wire.ts';
import { trainableTraces } from '../../rewards/advantages.ts';
import { redact } from '../../support/secrets.ts';
import { repliesOf } from '../replies.ts';
import { type SampleOptions, type Sequence, sequencesOf } from '../samples.ts';
import { redactedJson } from '../trackers/redacted.ts';

export interface WireTrace extends Fields {
  readonly id: string;
  readonly task: Fields;
  readonly nodes: readonly Fields[];
  readonly calls: readonly Fields[];
  readonly errors: readonly Fields[];
}

export interface WireEpisode extends Fields {
  readonly traces: readonly WireTrace[];
}

function messageOf({ role, content, tool_calls, tool_call_id }: ChatMessage): Fields {
  if (role === 'tool') return { role, tool_call_id, content: textOf(content) };
  if (role !== 'assistant') return { role: role === 'user' ? role : 'system', content: partsOf(content) };
  return { role, content: textOf(content), tool_calls: tool_calls?.map(({ id, function: call }) => ({ id, ...call })) };
}

function partsOf(content: ChatMessage['content']): unknown {
  if (!Array.isArray(content) || !content.some(({ type }) => type === 'image_url')) return textOf(content);
  return content.filter(({ type }) => type === 'text' || type === 'image_url');
}

/** A conversation whose replies are marked, and that has no tokens. */
function untokenised(trace: Trace): Sequence[] {
  const replies = repliesOf(trace);
  const last = replies.at(-1);
  const spans = replies.map(({ prompt, truncated }) => ({ start: 0, end: 0, message: prompt.length, truncated }));
  return last ? [{ tokens: [], spans, messages: [...last.prompt, last.message] }] : [];
}

/** Each sequence is a path of its own. A reply's node holds, unmasked, the tokens since the reply before. */
function graphOf(sequences: readonly Sequence[]): Pick<WireTrace, 'nodes' | 'calls'> {
  const [nodes, calls]: [Fields[], Fields[]] = [[], []];
  for (const { tokens, spans, messages } of sequences) {
    let from = 0;
    const add = (message: ChatMessage, index: number, fields?: Fields): void => {
      nodes.push({
        parent: index > 0 ? nodes.length - 1 : null,
        message: messageOf(message),
        sampled: false,
        ...fields,
      });
    };
    for (const [index, message] of messages.entries()) {
      const own = spans.filter((span) => span.message === index);
      if (own.length === 0) add(message, index, { token_ids: [], mask: [], logprobs: [] });
      for (const [repeat, { start, end, logprobs = [], truncated }] of own.entries()) {
        const token_ids = tokens.slice(from, end);
        const mask = token_ids.map((_, at) => from + at >= start);
        const finish_reason = truncated ? 'length' : message.tool_calls ? 'tool_calls' : 'stop';
        const usage = end > 0 ? { prompt_tokens: start, completion_tokens: end - start } : undefined;
        calls.push({ node: nodes.length, finish_reason, usage });
        add(message, index + repeat, { sampled: true, token_ids, mask, logprobs });
        from = end;
      }
    }
  }
  return { nodes, calls };
}

const errorsOf = (errors: readonly EpisodeError[]): Fields[] =>
  errors.map(({ type, message, status_code }) => ({ type, message: redact(message), status_code }));

function traceOf(trace: Trace, task: Fields, sequences: readonly Sequence[]): WireTrace {
  const { id, ok, agent, reward, result, info, stop_condition, response } = trace;
  const figures = Object.entries(result).filter(([, value]) => typeof value === 'boolean' || Number.isFinite(value));
  const { nodes, calls } = graphOf(sequences);
  // Without tokens to count, only the sum over the turns is known. That is the whole of a single call's.
  const { input_tokens: prompt_tokens, output_tokens: completion_tokens } = response?.usage ?? {};
  const only = calls.length === 1 && !calls[0]?.usage && response?.usage && calls[0];
  return {
    id,
    task,
    agent: { config: {}, ...agent },
    nodes,
    calls: only ? [{ ...only, usage: { prompt_tokens, completion_tokens } }] : calls,
    rewards: reward === null ? {} : { reward: { score: reward, weight: 1 } },
    metrics: Object.fromEntries(figures.map(([name, value]) => [name, Number(value)])),
    info: JSON.parse(redactedJson({ ...result, ...info })),
    ok,
    is_completed: true,
    stop_condition: ok ? (stop_condition ?? 'agent_completed') : 'error',
    errors: errorsOf(trace.errors),
  };
}

/** With `tokens`, the trainable traces of an episode that is ok get theirs. No other trace ever has a true mask. */
export function wireEpisode(episode: Episode, env: string, data: Fields, tokens?: SampleOptions): WireEpisode {
  const task = { type: 'NgTask', data };
  const trained = new Set<Trace>(trainableTraces([episode]));
  const traces = episode.traces.map((trace) =>
    traceOf(trace, task, tokens && trained.has(trace) ? sequencesOf(trace, tokens) : untokenised(trace)),
  );
  return { id: episode.id, env: { id: env }, task, ok: episode.ok, errors: errorsOf(episode.errors), traces };
}

/** For 0.4.0: one delta for each trace, and the reply that lets the client check that it has them all. */
export function streamed({ traces, ...head }: WireEpisode): { deltas: Fields[]; reply: Fields } {
  const deltas = traces.map(({ id, task, nodes, calls, errors, ...set }) => {
    return { trace: id, open: { id, task }, nodes, calls, errors, set };
  });
  const sizes = traces.map(({ id, nodes, calls }) => ({ id, nodes: nodes.length, calls: calls.length }));
  return { deltas, reply: { head, traces: sizes } };
}
