import type { ChatCompletionCreateParamsBase } from 'openai/resources/chat/completions';
import type { ResponseCreateParamsBase, ResponseStatus } from 'openai/resources/responses/responses';

/** A JSON object. Read-only, because in-process callers and repeats share one copy. */
export type Fields = Readonly<Record<string, unknown>>;

/** The ids that the engine saw and sampled in one turn. They sit on the turn's last item, all three or none. */
export interface TokenInfo {
  readonly prompt_token_ids?: readonly number[];
  readonly generation_token_ids?: readonly number[];
  readonly generation_log_probs?: readonly number[];
  readonly routed_experts?: unknown;
}

export interface ContentPart extends Fields {
  readonly type: string;
  readonly text?: string;
  readonly refusal?: string;
}

export type Role = 'system' | 'developer' | 'user' | 'assistant';

export interface MessageItem extends TokenInfo, Fields {
  readonly type?: 'message';
  readonly role: Role;
  readonly content: string | readonly ContentPart[];
}

export interface ReasoningItem extends TokenInfo, Fields {
  readonly type: 'reasoning';
  readonly summary: readonly ContentPart[];
  readonly content?: readonly ContentPart[] | null;
}

export interface FunctionCallItem extends TokenInfo, Fields {
  readonly type: 'function_call';
  readonly call_id: string;
  readonly name: string;
  readonly arguments: string;
}

export interface FunctionOutputItem extends TokenInfo, Fields {
  readonly type: 'function_call_output';
  readonly call_id: string;
  readonly output: string | readonly ContentPart[];
}

/** One entry of a conversation in the Responses API. Items of other types pass through untouched. */
export type Item = MessageItem | ReasoningItem | FunctionCallItem | FunctionOutputItem;

export interface ToolSpec extends Fields {
  readonly type: string;
  readonly name?: string;
  readonly description?: string | null;
  readonly parameters?: object | null;
  readonly strict?: boolean | null;
}

/** A request to the Responses API. */
export interface ResponseParams extends Readonly<Omit<ResponseCreateParamsBase, 'input' | 'tools'>> {
  readonly input: string | readonly Item[];
  readonly tools?: readonly ToolSpec[] | null;
}

export interface Usage {
  readonly input_tokens: number;
  readonly output_tokens: number;
  readonly total_tokens: number;
  readonly input_tokens_details: { readonly cached_tokens: number };
  readonly output_tokens_details: { readonly reasoning_tokens: number };
}

/** A reply of the Responses API. An agent's holds every item of its loop. */
export interface ModelResponse extends Fields {
  readonly id: string;
  readonly object: 'response';
  readonly created_at: number;
  readonly model: string;
  readonly output: readonly Item[];
  readonly status?: ResponseStatus;
  readonly incomplete_details?: { readonly reason?: string } | null;
  readonly usage?: Usage | null;
  readonly metadata?: Readonly<Record<string, string>> | null;
}

export interface ChatToolCall extends Fields {
  readonly id: string;
  readonly type: 'function';
  readonly function: { readonly name: string; readonly arguments: string };
}

export interface ChatMessage extends TokenInfo, Fields {
  readonly role: Role | 'tool';
  readonly content?: string | readonly ContentPart[] | null;
  readonly refusal?: string | null;
  readonly tool_calls?: readonly ChatToolCall[] | null;
  readonly tool_call_id?: string;
}

/** A request to the Chat Completions API. */
export interface ChatParams extends Readonly<Omit<ChatCompletionCreateParamsBase, 'messages' | 'model'>> {
  readonly messages: readonly ChatMessage[];
  readonly model?: string;
}

export interface ChatChoice extends Fields {
  readonly index: number;
  readonly message: ChatMessage;
  readonly finish_reason: string | null;
}

export interface ChatUsage {
  readonly prompt_tokens: number;
  readonly completion_tokens: number;
  readonly total_tokens: number;
  readonly prompt_tokens_details?: { readonly cached_tokens?: number } | null;
  readonly completion_tokens_details?: { readonly reasoning_tokens?: number } | null;
}

export interface ChatCompletion extends Fields {
  readonly id: string;
  readonly object: 'chat.completion';
  readonly created: number;
  readonly model: string;
  readonly choices: readonly ChatChoice[];
  readonly usage?: ChatUsage | null;
}

/** One task: what the policy is asked, and whatever its verifier needs. */
export interface Row extends Fields {
  readonly responses_create_params: ResponseParams;
}

/** What a verifier concludes: a finite reward, and any fields that explain it. */
export interface Verdict extends Fields {
  readonly reward: number;
}

/** A scored rollout, as `/verify` and `/run` give it: the row, the answer and the verdict. */
export interface Scored extends Row, Verdict {
  readonly response: ModelResponse;
}

/** NeMo Gym's reply to `/aggregate_metrics`. */
export interface AggregateMetrics {
  readonly agent_metrics: Fields;
  readonly key_metrics: Fields;
  readonly group_level_metrics: readonly Fields[];
  readonly repeat_level_metrics: readonly Fields[];
  /** Fields that the `metrics` hook read and the shortened rollouts lacked. The hook's figures are then left out. */
  readonly needed_fields?: readonly string[];
}
