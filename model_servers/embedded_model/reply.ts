import {
  assistantMessage,
  CUT_OFF,
  Failure,
  type Item,
  isObject,
  type ModelResponse,
  newId,
  type ResponseParams,
  responseOf,
  type ToolSpec,
  usageOf,
} from 'ng-gym';
import { budgetsOf, type Config } from './config.ts';
import { ANSWER_MARK, CALL_MARK, jsonGrammar, labelGrammar, toolGrammar } from './grammar.ts';
import type { Vocabulary } from './prompt.ts';
import type { Generation, Sampling, Slot } from './slot.ts';
import { callsSoFar, toolsOf } from './turns.ts';

/** All that is settled about a reply before a slot is free. */
export interface Plan {
  readonly prompt: readonly number[];
  readonly sampling: Omit<Sampling, 'seed'>;
  /** A judge's reply ends in one of these, which takes at most `labelTokens` beyond `maxTokens`. */
  readonly labels: readonly string[];
  readonly labelTokens: number;
  readonly tools: readonly ToolSpec[];
}

const END_OF_THINKING = '\n</think>\n';

const refused = (message: string): Failure => new Failure('provider_refused', message, { status: 400 });

function grammarFor(params: ResponseParams, tools: readonly ToolSpec[], mostCalls: number): string | undefined {
  const { tool_choice: choice, text, max_tool_calls } = params as ResponseParams & { max_tool_calls?: number | null };
  if (isObject(choice) && choice.type === 'function') {
    const chosen = tools.filter(({ name }) => name === choice.name);
    if (chosen.length === 0) throw refused(`tool_choice names ${choice.name}, which is not among the tools`);
    return toolGrammar(chosen, false);
  }
  if (tools.length > 0) {
    const mayCall = choice !== 'none' && callsSoFar(params) < (max_tool_calls ?? mostCalls);
    return choice === 'required' ? toolGrammar(tools, false) : toolGrammar(mayCall ? tools : [], true);
  }
  if (text?.format?.type === 'json_schema') return jsonGrammar(text.format.schema);
  return text?.format?.type === 'json_object' ? jsonGrammar({ type: 'object' }) : undefined;
}

/** Settles how a request is sampled. Throws if it is out of range, or if its prompt does not fit. */
export function planReply(
  params: ResponseParams,
  prompt: readonly number[],
  labels: readonly string[],
  config: Config,
  contextSize: number,
): Plan {
  const budgets = budgetsOf(config);
  const logprobs = config.return_token_id_information;
  // Training wants samples from the model as it is; otherwise a small one is easier to read when cooler.
  const temperature = params.temperature ?? config.temperature ?? (logprobs ? 1 : 0.7);
  const topP = params.top_p ?? 1;
  const asked = params.max_output_tokens ?? undefined;
  if (!(temperature >= 0)) throw refused(`temperature must be 0 or more, not ${temperature}`);
  if (!(topP >= 0 && topP <= 1)) throw refused(`top_p must be from 0 to 1, not ${topP}`);
  if (asked !== undefined && !(asked >= 1)) throw refused(`max_output_tokens must be 1 or more, not ${asked}`);
  const judging = labels.length > 0;
  // At worst a label is spelt a byte at a time, and the end token follows.
  const labelTokens = judging ? Math.max(...labels.map((label) => Buffer.byteLength(END_OF_THINKING + label))) + 1 : 0;
  const room = contextSize - prompt.length - labelTokens;
  if (room < (judging ? 0 : 1)) {
    const message = `the prompt has ${prompt.length} tokens, and the embedded model's maximum context length is ${contextSize} tokens with the reply; shorten it, or use a model with a longer context (context_size)`;
    throw new Failure('context_overflow', message, { status: 400 });
  }
  const wanted = judging ? Math.min(budgets.judge, (asked ?? Infinity) - labelTokens) : (asked ?? budgets.reply);
  const tools = judging ? [] : toolsOf(params);
  const grammar = judging ? undefined : grammarFor(params, tools, budgets.calls);
  const sampling = { temperature, topP, maxTokens: Math.max(0, Math.min(wanted, room)), grammar, logprobs };
  return { prompt, sampling, labels, labelTokens, tools };
}

/** A judge reasons freely within its budget; then, unless it ended in a label by itself, a grammar makes it. */
async function judge(
  slot: Slot,
  { decode }: Vocabulary,
  plan: Plan,
  sampling: Sampling,
  signal: AbortSignal,
): Promise<Generation> {
  const { prompt, labels } = plan;
  const free = sampling.maxTokens > 0 ? await slot.generate(prompt, sampling, signal) : undefined;
  const reasons = free?.tokens.slice(0, free.ended ? -1 : undefined) ?? [];
  const text = decode(reasons);
  // A chat template may have opened the thinking.
  const thinking = /<think>(?![\s\S]*<\/think>)/.test((/<think>\s*$/.exec(decode(prompt.slice(-4)))?.[0] ?? '') + text);
  if (free?.ended && !thinking && labels.includes(text.slice(text.lastIndexOf('\n') + 1))) return free;
  const grammar = labelGrammar(thinking ? END_OF_THINKING : /(?:^|\n)$/.test(text) ? '' : '\n', labels);
  const ending = { ...sampling, grammar, seed: (sampling.seed + 1) % 2 ** 31, maxTokens: plan.labelTokens };
  const label = await slot.generate([...prompt, ...reasons], ending, signal);
  return {
    tokens: [...reasons, ...label.tokens],
    logprobs: [...(free?.logprobs.slice(0, reasons.length) ?? []), ...label.logprobs],
    ended: label.ended,
    cached: (free ?? label).cached,
  };
}

function itemOf(text: string, ended: boolean, tools: readonly ToolSpec[]): Item {
  const tool = ended ? tools.find(({ name }) => text.startsWith(`${CALL_MARK}${name} {`)) : undefined;
  if (tool?.name) {
    const call = { call_id: newId('call'), name: tool.name, arguments: text.slice(`${CALL_MARK}${tool.name} `.length) };
    return { type: 'function_call', id: newId('fc'), status: 'completed', ...call };
  }
  const marked = tools.length > 0 && ANSWER_MARK.startsWith(text.slice(0, ANSWER_MARK.length));
  const message = assistantMessage(marked ? text.slice(ANSWER_MARK.length) : text);
  return ended ? message : { ...message, status: 'incomplete' };
}

/** Samples a planned reply. The caller must have the slot to itself. */
export async function makeReply(
  slot: Slot,
  vocabulary: Vocabulary,
  model: string,
  plan: Plan,
  seed: number,
  signal: AbortSignal,
): Promise<ModelResponse> {
  const { prompt } = plan;
  const sampling = { ...plan.sampling, seed };
  const { tokens, logprobs, ended, cached } = await (plan.labels.length > 0
    ? judge(slot, vocabulary, plan, sampling, signal)
    : slot.generate(prompt, sampling, signal));
  const item = itemOf(vocabulary.decode(ended ? tokens.slice(0, -1) : tokens), ended, plan.tools);
  const ids = { prompt_token_ids: prompt, generation_token_ids: tokens, generation_log_probs: logprobs };
  return responseOf(model, [sampling.logprobs ? { ...item, ...ids } : item], {
    usage: usageOf(prompt.length, tokens.length, cached),
    ...(ended ? {} : CUT_OFF),
  });
}
