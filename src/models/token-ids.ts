import { Failure } from '../contract/failure.ts';
import type { ChatChoice, ChatCompletion, Fields, TokenInfo } from '../contract/wire.ts';
import { present, type Warn } from './dialects/fields.ts';

/** The request fields that make vLLM and SGLang give their ids, and an older vLLM name each sampled token by its id. */
export const ASK_FOR_TOKENS = {
  logprobs: true,
  top_logprobs: 0,
  return_token_ids: true,
  return_tokens_as_token_ids: true,
} as const;

/** The fields of a Chat request that may change its prompt. */
const PROMPT_FIELDS = [
  ...['model', 'messages', 'tools', 'tool_choice', 'documents', 'response_format', 'reasoning_effort'],
  ...['chat_template', 'chat_template_kwargs', 'add_generation_prompt', 'continue_final_message', 'add_special_tokens'],
  ...['mm_processor_kwargs', 'media_io_kwargs'],
];

/** The request to `/tokenize` for the prompt of a Chat request. */
export const tokenizeRequest = (chat: Fields): Fields =>
  present(Object.fromEntries(PROMPT_FIELDS.map((key) => [key, chat[key]])));

/** What vLLM writes where it has no logprob. */
const NO_LOGPROB = -9999;

/** A loop, since `every` costs several times as much on a long prompt. */
function isIds(value: unknown): value is number[] {
  if (!Array.isArray(value)) return false;
  for (let index = 0; index < value.length; index++) if (!Number.isInteger(value[index])) return false;
  return true;
}

const ID_NAME = /^token_id:\d+$/;
const idNamed = (token: unknown): number =>
  ID_NAME.test(token as string) ? Number((token as string).slice('token_id:'.length)) : Number.NaN;

function fail(server: string, what: string): never {
  const fix = 'return_token_id_information needs an endpoint that returns them, such as vLLM or SGLang';
  throw new Failure('token_ids_missing', `${server} was asked for token ids, and ${what}; ${fix}`, { status: 502 });
}

/** Throws unless there are prompt ids, sampled ids, and one real logprob for each sampled id. */
export function checkTokenInfo(server: string, info: { readonly [K in keyof TokenInfo]: unknown }): TokenInfo {
  const { prompt_token_ids: prompt, generation_token_ids: sampled, generation_log_probs: logprobs } = info;
  if (!isIds(sampled)) fail(server, 'gave no sampled ids');
  if (!isIds(prompt) || prompt.length === 0) fail(server, 'gave no prompt ids');
  const real = Array.isArray(logprobs) ? logprobs.filter((value) => Number.isFinite(value) && value > NO_LOGPROB) : [];
  if (real.length !== sampled.length || real.length !== (logprobs as unknown[] | undefined)?.length) {
    fail(server, `gave ${real.length} usable logprobs for ${sampled.length} ids`);
  }
  return info as TokenInfo;
}

/** The engine's own ids for a Chat reply, from the best source that it offers. They are never made up. */
export async function tokenInfoIn(
  server: string,
  completion: ChatCompletion,
  tokenize: () => Promise<unknown>,
  { wasStreamed, warn }: { readonly wasStreamed?: boolean; readonly warn?: Warn } = {},
): Promise<TokenInfo> {
  const choice = completion.choices[0] as ChatChoice;
  if (choice.message.generation_token_ids) return checkTokenInfo(server, choice.message);
  const entries = (choice.logprobs as { content?: Fields[] } | null | undefined)?.content ?? undefined;
  const named = entries?.map(({ token }) => idNamed(token));
  const sampled = choice.token_ids ?? choice.response_token_ids ?? named;
  if (!isIds(sampled)) fail(server, 'gave no sampled ids');
  if (isIds(named) && (named.length !== sampled.length || named.some((id, at) => id !== sampled[at])))
    fail(server, 'gave logprobs for other ids than it sampled');
  const { prompt_tokens, completion_tokens } = completion.usage ?? {};
  // An engine's parsers may hold a chunk back, and its ids with it.
  if (wasStreamed && completion_tokens && completion_tokens !== sampled.length) {
    fail(server, `streamed ${sampled.length} ids for a reply of ${completion_tokens} tokens (try stream: false)`);
  }
  const own = completion.prompt_token_ids ?? choice.prompt_token_ids;
  const prompt = own ?? (await tokenize());
  if (Array.isArray(prompt) && prompt_tokens && prompt.length !== prompt_tokens) {
    if (!own) fail(server, `its /tokenize gave ${prompt.length} ids for a prompt of ${prompt_tokens} tokens`);
    warn?.('the prompt ids in its replies are not as many as usage.prompt_tokens; the ids are kept');
  }
  return checkTokenInfo(server, {
    prompt_token_ids: prompt,
    generation_token_ids: sampled,
    generation_log_probs: entries?.map(({ logprob }) => logprob),
    ...(choice.routed_experts ? { routed_experts: choice.routed_experts } : {}),
  });
}
