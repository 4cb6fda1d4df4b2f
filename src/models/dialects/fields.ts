import { isMessage, usageOf } from '../../contract/items.ts';
import { isObject } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import type { ContentPart, Fields, Item, TokenInfo, Usage } from '../../contract/wire.ts';

/** A copy without nulls. Rows saved by NeMo Gym spell out every unset key, which many endpoints refuse. */
export function present(fields: object): Record<string, unknown> {
  const kept: Record<string, unknown> = {};
  for (const key in fields) {
    const value = (fields as Fields)[key];
    if (value !== null && value !== undefined) kept[key] = value;
  }
  return kept;
}

/** Whether an item is part of one of the model's turns. */
export const isModels = (item: Item | undefined): boolean =>
  item !== undefined &&
  (isMessage(item) ? item.role === 'assistant' : item.type === 'reasoning' || item.type === 'function_call');

/** The token ids on an item or a message, or undefined if it has none. */
export function tokenInfoOf(source: TokenInfo): TokenInfo | undefined {
  const { prompt_token_ids, generation_token_ids, generation_log_probs, routed_experts } = source;
  if (!generation_token_ids) return undefined;
  return present({ prompt_token_ids, generation_token_ids, generation_log_probs, routed_experts });
}

/** By its keys, since reading a kept turn's prompt ids would make them. */
const withoutIds = (item: Item): Item =>
  Object.fromEntries(Object.keys(item).flatMap((key) => (TOKEN_KEYS.includes(key) ? [] : [[key, item[key]]]))) as Item;

export const withoutTokenIds = (items: readonly Item[]): Item[] => items.map(withoutIds);

/**
 * A history with the token ids of its last turn alone, which hold all the others. Those that part two adjacent turns of
 * the model stay too.
 */
export function withLatestTokenIds(items: readonly Item[]): readonly Item[] {
  const latest = items.findLastIndex((item) => item.generation_token_ids);
  if (latest < 0) return items;
  return items.map((item, index) => {
    const next = items[index + 1];
    const isNeeded = index >= latest || !(next?.type === 'function_call_output' || next?.role === 'user');
    return item.generation_token_ids && !isNeeded ? withoutIds(item) : item;
  });
}

/** The fields that are set and not among the known ones, or undefined if there is none. */
export function otherFields(source: object, known: ReadonlySet<string>): Fields | undefined {
  const others = Object.entries(source).filter(([key, value]) => !known.has(key) && value !== null);
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

export const TOKEN_KEYS = ['prompt_token_ids', 'generation_token_ids', 'generation_log_probs', 'routed_experts'];

/** Is told what a conversion leaves out or changes, in words that are the same each time. */
export type Warn = (what: string) => void;

export const warnerOf =
  (log: Log | undefined, server: string): Warn =>
  (what) =>
    log?.warnOnce(`${server}: ${what}`);

/**
 * Warns of each field that is set and not among those that a conversion carries over.
 * @example warnOfOthers(params.reasoning, new Set(['effort']), 'reasoning.', 'Chat Completions', warn)
 */
export function warnOfOthers(
  source: object | null | undefined,
  carried: ReadonlySet<string>,
  place: string,
  target: string,
  warn: Warn | undefined,
): void {
  if (!warn) return;
  for (const key in source) {
    if (!carried.has(key) && isSet((source as Fields)[key]))
      warn(`${place}${key} has no form in ${target}, and is left out`);
  }
}

const TEXT_KEYS = new Set(['type', 'text', 'refusal']);
/** What is carried over of each kind of part that is rebuilt. Any other kind is passed on whole, or refused. */
const PART_KEYS: Readonly<Record<string, ReadonlySet<string>>> = {
  input_image: new Set(['type', 'image_url', 'detail']),
  image_url: new Set(['type', 'image_url']),
  file: new Set(['type', 'file']),
};

/** Warns of what a conversion leaves out within an item's or a message's content. */
export function warnOfParts({ content, output, summary }: Fields, target: string, warn: Warn | undefined): void {
  const parts = content ?? output;
  if (!warn || !Array.isArray(parts)) return;
  if (parts.length > 0 && isSet(summary))
    warn(`a summary beside the whole thinking has no form in ${target}, and is left out`);
  for (const part of parts) {
    const carried = isText(part) ? TEXT_KEYS : PART_KEYS[part.type];
    if (carried instanceof Set) warnOfOthers(part, carried, "a part's ", target, warn);
  }
}

/** Whether a field says anything. Clients spell out unset ones as null, false or an empty list. */
export const isSet = (value: unknown): boolean =>
  Array.isArray(value) ? value.length > 0 : value !== null && value !== undefined && value !== false && value !== '';

export const isText = (part: ContentPart): boolean => typeof (part.text ?? part.refusal) === 'string';

/** Whether an endpoint's value is content that can be read: nothing, text, or a list of parts. */
export function isContent(value: unknown): boolean {
  if (!Array.isArray(value)) return value === null || value === undefined || typeof value === 'string';
  return value.every((part) => {
    if (!isObject(part)) return false;
    const text = part.text ?? part.refusal ?? undefined;
    return text === undefined ? typeof part.type === 'string' : typeof text === 'string';
  });
}

/** An endpoint's counts. A total above input plus output is kept: Gemini counts its thinking only there. */
export function usageFrom(
  counts: Readonly<Record<'input' | 'output' | 'total' | 'cached' | 'reasoning', unknown>>,
): Usage {
  const count = (value: unknown): number => Number(value) || 0;
  const usage = usageOf(count(counts.input), count(counts.output), count(counts.cached), count(counts.reasoning));
  return count(counts.total) > usage.total_tokens ? { ...usage, total_tokens: count(counts.total) } : usage;
}
