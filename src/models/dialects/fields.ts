import type { Fields, TokenInfo } from '../../contract/wire.ts';

/** A copy without nulls. Rows saved by NeMo Gym spell out every unset key, which many endpoints refuse. */
export function present(fields: object): Record<string, unknown> {
  const kept: Record<string, unknown> = {};
  for (const key in fields) {
    const value = (fields as Fields)[key];
    if (value !== null && value !== undefined) kept[key] = value;
  }
  return kept;
}

/** The token ids on an item or a message, or undefined if it has none. */
export function tokenInfoOf(source: TokenInfo): TokenInfo | undefined {
  const { prompt_token_ids, generation_token_ids, generation_log_probs, routed_experts } = source;
  if (!generation_token_ids) return undefined;
  return present({ prompt_token_ids, generation_token_ids, generation_log_probs, routed_experts });
}

/** The fields that are set and not among the known ones, or undefined if there is none. */
export function otherFields(source: object, known: ReadonlySet<string>): Fields | undefined {
  const others = Object.entries(source).filter(([key, value]) => !known.has(key) && value !== null);
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

export const TOKEN_KEYS = ['prompt_token_ids', 'generation_token_ids', 'generation_log_probs', 'routed_experts'];
