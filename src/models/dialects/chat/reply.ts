/** A chat completion: whether it is an answer, and its form as a Response and back. */
import { CUT_OFF, isFunctionCall, isMessage, newId, responseOf } from '../../../contract/items.ts';
import { isObject } from '../../../contract/json.ts';
import type {
  ChatChoice,
  ChatCompletion,
  ChatMessage,
  Fields,
  Item,
  ModelResponse,
  ResponseParams,
} from '../../../contract/wire.ts';
import { endingFault, endingOf, type FinishReasons } from '../../endings.ts';
import { type Fault, malformed } from '../../faults.ts';
import { isContent, isSet, present, usageFrom, type Warn } from '../fields.ts';
import { callsIn, foldTurn, unfoldTurn } from './messages.ts';

const SAYS_SOMETHING = ['content', 'refusal', 'tool_calls', 'function_call', 'reasoning_content', 'reasoning'];
const PROMISES_A_CALL = /^(?:tool_calls?|tool_use|function_call)$/i;

/**
 * Why a choice ended. Gateways give the provider's own word beside theirs. LiteLLM calls outages and unknown words
 * `stop`, so the provider's word stands; behind OpenRouter it does if it is known to mean less than a whole answer.
 */
function finishWord(choice: Fields, words: FinishReasons | null | undefined): unknown {
  const { finish_reason: given, native_finish_reason: native, provider_specific_fields: fields } = choice;
  if (given && endingOf(given, words) !== 'complete') return given;
  const isWorse = native && (endingOf(native, words) ?? 'complete') !== 'complete';
  return (isWorse ? native : (fields as Fields | null | undefined)?.native_finish_reason || given) || undefined;
}

/** What makes a choice's message unreadable, if anything. */
function messageFlaw(message: unknown, word: unknown): string | undefined {
  if (!isObject(message) || Object.keys(message).length === 0) return 'a choice that has no message';
  const { role, content, refusal, tool_calls } = message;
  if (role === 'user' || role === 'system' || role === 'tool') return `a message of the role ${role}`;
  if (!isContent(content)) return 'a message whose content is neither text nor a list of parts';
  if (refusal && typeof refusal !== 'string') return 'a refusal that is not text';
  if (tool_calls && !Array.isArray(tool_calls)) return 'tool_calls that are no list';
  const calls = callsIn(message as ChatMessage);
  if (calls.some((call) => typeof call?.function?.name !== 'string')) return 'a tool call that names no function';
  if (calls.length === 0 && PROMISES_A_CALL.test(String(word))) return `the finish reason ${word}, and no call`;
  if (!word && !SAYS_SOMETHING.some((key) => isSet(message[key]))) return 'an empty message and no finish reason';
  return undefined;
}

/** What keeps a Chat reply from being an answer, if anything. */
export function chatFault(body: Fields, words?: FinishReasons | null): Fault | undefined {
  const choice: unknown = Array.isArray(body.choices) ? body.choices[0] : undefined;
  if (!isObject(choice)) return malformed('no choices');
  const word = finishWord(choice, words);
  const fault = word ? endingFault('the finish reason', word, words) : undefined;
  if (fault) return fault;
  const flaw = messageFlaw(choice.message, word);
  return flaw ? malformed(flaw) : undefined;
}

/**
 * Fills in, in place, what lax endpoints leave out and strict clients require, and says in OpenAI's words how the
 * reply ended. It is for a reply with no fault.
 */
export function completeChat(
  body: Record<string, unknown>,
  model: string,
  words?: FinishReasons | null,
): ChatCompletion {
  body.id ??= newId('chatcmpl');
  body.object = 'chat.completion';
  body.created ??= Math.floor(Date.now() / 1000);
  body.model ??= model;
  const [choice] = body.choices as [Record<string, unknown> & { message: Record<string, unknown> }];
  choice.index ??= 0;
  if (endingOf(finishWord(choice, words), words) === 'truncated') choice.finish_reason = 'length';
  else if (choice.finish_reason !== 'stop' && choice.finish_reason !== 'function_call') {
    choice.finish_reason = isSet(choice.message.tool_calls) ? 'tool_calls' : 'stop';
  }
  choice.message.role ??= 'assistant';
  return body as ChatCompletion;
}

/** In a Response, the logprobs that a request asked for sit on its text. */
function withLogprobs(item: Item, logprobs: unknown): Item {
  if (!isMessage(item) || typeof item.content === 'string') return item;
  return { ...item, content: item.content.map((part) => (part.type === 'output_text' ? { ...part, logprobs } : part)) };
}

export function fromChatCompletion(
  completion: ChatCompletion,
  params: ResponseParams,
  parseTags: boolean,
  warn?: Warn,
): ModelResponse {
  const choice = completion.choices[0] as ChatChoice;
  const { usage } = completion;
  const items = unfoldTurn(choice.message, parseTags, warn);
  const logprobs = params.top_logprobs && (choice.logprobs as Fields | null | undefined)?.content;
  return responseOf(completion.model, logprobs ? items.map((item) => withLogprobs(item, logprobs)) : items, {
    ...(endingOf(choice.finish_reason) === 'truncated' && CUT_OFF),
    ...present({
      tools: params.tools,
      tool_choice: params.tool_choice,
      parallel_tool_calls: params.parallel_tool_calls,
    }),
    usage: usage
      ? usageFrom({
          input: usage.prompt_tokens,
          output: usage.completion_tokens,
          total: usage.total_tokens,
          cached: usage.prompt_tokens_details?.cached_tokens,
          reasoning: usage.completion_tokens_details?.reasoning_tokens,
        })
      : null,
  });
}

function finishReason({ incomplete_details, output }: ModelResponse): string {
  if (incomplete_details) return incomplete_details.reason === 'content_filter' ? 'content_filter' : 'length';
  return output.some(isFunctionCall) ? 'tool_calls' : 'stop';
}

export function toChatCompletion(response: ModelResponse, warn?: Warn): ChatCompletion {
  const turn = foldTurn(response.output, { thinking: ['reasoning_content', 'reasoning'], tokenIds: true, warn });
  const { usage } = response;
  return {
    id: newId('chatcmpl'),
    object: 'chat.completion',
    created: Math.floor(response.created_at),
    model: response.model,
    choices: [{ index: 0, message: { refusal: null, ...turn }, finish_reason: finishReason(response), logprobs: null }],
    usage: usage && {
      prompt_tokens: usage.input_tokens,
      completion_tokens: usage.output_tokens,
      total_tokens: usage.total_tokens,
      prompt_tokens_details: usage.input_tokens_details,
      completion_tokens_details: usage.output_tokens_details,
    },
  };
}
