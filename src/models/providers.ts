/** The providers that ng knows: how each is recognised, and what is done differently for it from the first request. */
import type { Fields } from '../contract/wire.ts';
import type { Headers } from '../support/http/http.ts';

export interface Provider {
  readonly host?: RegExp;
  /** Recognises it by what it alone puts in a reply. */
  readonly signs?: (reply: Fields, headers: Headers) => boolean;
  /** `api: auto` tries Chat first. */
  readonly prefersChat?: boolean;
  /** Its Responses route calls a reply completed that an outage cut short. */
  readonly hidesOutages?: boolean;
  /** The name of the token limit on Chat, if it is not `max_tokens`. */
  readonly limitField?: 'max_completion_tokens';
  /** The fields in which earlier thinking goes back to it on Chat. */
  readonly thinking?: readonly string[];
  /** Its Responses route demands an id on each item, and looks none up. */
  readonly keepIds?: boolean;
}

const has = (value: unknown, key: string): boolean => typeof value === 'object' && value !== null && key in value;

const TABLE = {
  openai: { host: /(?:^|\.)openai\.com$/, limitField: 'max_completion_tokens' },
  azure: { host: /(?:^|\.)azure\.com$/, limitField: 'max_completion_tokens' },
  anthropic: { host: /(?:^|\.)anthropic\.com$/, prefersChat: true },
  gemini: { host: /(?:generativelanguage|aiplatform)\.googleapis\.com$/, prefersChat: true },
  deepseek: { host: /(?:^|\.)deepseek\.com$/, prefersChat: true, thinking: ['reasoning_content'] },
  openrouter: { host: /(?:^|\.)openrouter\.ai$/ },
  // Before the engines, since it passes their fields on.
  litellm: { signs: (_reply, headers) => 'x-litellm-call-id' in headers, prefersChat: true, hidesOutages: true },
  vllm: {
    signs: (reply) =>
      has(reply, 'kv_transfer_params') ||
      has(reply, 'output_messages') ||
      has((reply.usage as Fields | undefined)?.output_tokens_details, 'tool_output_tokens'),
    prefersChat: true,
    hidesOutages: true,
    thinking: ['reasoning_content', 'reasoning'],
    keepIds: true,
  },
  sglang: { signs: ({ choices }) => has((choices as unknown[] | undefined)?.[0], 'matched_stop'), keepIds: true },
  ollama: { signs: ({ system_fingerprint }) => system_fingerprint === 'fp_ollama' },
  'llama.cpp': { signs: ({ timings }) => has(timings, 'predicted_n') },
} satisfies Record<string, Provider>;

export type ProviderName = keyof typeof TABLE;
export const PROVIDERS: Readonly<Record<ProviderName, Provider>> = TABLE;
export const PROVIDER_NAMES = Object.keys(TABLE) as ProviderName[];

export const providerAt = (hostname: string): ProviderName | undefined =>
  PROVIDER_NAMES.find((name) => PROVIDERS[name].host?.test(hostname));

export const providerOf = (reply: Fields, headers: Headers): ProviderName | undefined =>
  PROVIDER_NAMES.find((name) => PROVIDERS[name].signs?.(reply, headers));
