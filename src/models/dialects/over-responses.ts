/** Speaks Chat Completions over a model that has the Responses API. */
import { Failure } from '../../contract/failure.ts';
import { isFunctionCall, newId } from '../../contract/items.ts';
import type { ChatCompletion, ChatParams, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { foldTurn, toItems } from './chat-messages.ts';
import { present } from './fields.ts';

const SHARED = ['temperature', 'top_p', 'metadata', 'parallel_tool_calls', 'service_tier', 'store', 'user'] as const;
/** These change what is sampled, so they are refused rather than dropped. */
const CHAT_ONLY = ['stop', 'logit_bias', 'frequency_penalty', 'presence_penalty', 'audio'] as const;

export function toResponseParams(chat: ChatParams): ResponseParams {
  const lacking = CHAT_ONLY.find((key) => (Array.isArray(chat[key]) ? chat[key].length > 0 : chat[key]));
  if (lacking) {
    const message = `${lacking} has no counterpart in the Responses API, which this model speaks; remove it`;
    throw new Failure('provider_refused', message, { status: 400 });
  }
  const { tool_choice: choice, response_format: format } = chat;
  const schema = format?.type === 'json_schema' ? { type: format.type, ...format.json_schema } : format;
  return present({
    ...Object.fromEntries(SHARED.map((key) => [key, chat[key]])),
    input: toItems(chat.messages),
    max_output_tokens: chat.max_completion_tokens ?? chat.max_tokens,
    reasoning: chat.reasoning_effort && { effort: chat.reasoning_effort },
    text: schema && { format: schema },
    tools: chat.tools?.map((tool) =>
      tool.type === 'function' ? { type: 'function', strict: false, parameters: {}, ...tool.function } : tool,
    ),
    tool_choice:
      typeof choice === 'object' && choice?.type === 'function' ? { type: 'function', ...choice.function } : choice,
  }) as unknown as ResponseParams;
}

function finishReason({ incomplete_details, output }: ModelResponse): string {
  if (incomplete_details) return incomplete_details.reason === 'content_filter' ? 'content_filter' : 'length';
  return output.some(isFunctionCall) ? 'tool_calls' : 'stop';
}

export function toChatCompletion(response: ModelResponse): ChatCompletion {
  const turn = foldTurn(response.output, { thinking: ['reasoning_content', 'reasoning'], tokenIds: true });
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
