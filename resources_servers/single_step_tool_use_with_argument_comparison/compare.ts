import { isObject, parseJson, type Static, Type } from 'ng-gym';
import { wordsOf } from 'ng-gym/toolkit';
import { CATEGORY } from './category.ts';

export const Comparator = Type.Object({
  word_count_similarity_threshold: Type.Number({ description: 'Shared words over those of both texts; at most 0.5' }),
  floating_point_comparison_threshold: Type.Number({ default: 1e-6 }),
  parallel_tool_call_rewarding: Type.Boolean({ default: false, description: 'Use allow_subset and the reward mode' }),
  allow_subset: Type.Boolean({ default: false, description: 'Fewer calls than expected may earn a reward' }),
  allow_superset: Type.Boolean({ default: false, description: 'More calls than expected may earn a reward' }),
  parallel_tool_call_reward_mode: Type.Enum(['binary_strict', 'fractional', 'f1'], { default: 'binary_strict' }),
});
export type Comparator = Static<typeof Comparator>;

export interface ToolCall {
  readonly name: string;
  readonly arguments: string;
}

/** Texts of two words or more need only share enough of them. Equal texts share half of their sum. */
function areAlike(wanted: string, given: string, threshold: number): boolean {
  const [ours, theirs] = [wanted, given].map((text) => wordsOf(text.toLowerCase())) as [string[], string[]];
  if (ours.length < 2 || theirs.length < 2) return wanted === given;
  const left = new Map<string, number>();
  for (const word of ours) left.set(word, (left.get(word) ?? 0) + 1);
  const shared = theirs.filter((word) => (left.set(word, (left.get(word) ?? 0) - 1).get(word) as number) >= 0).length;
  return shared > 0 && shared / (ours.length + theirs.length) >= Math.min(threshold, 0.5);
}

const isNumber = (value: unknown): value is number | bigint => typeof value === 'number' || typeof value === 'bigint';

function areClose(wanted: number | bigint, given: number | bigint, tolerance: number): boolean {
  const whole = [wanted, given].every((each) => Number.isInteger(Number(each)));
  return whole
    ? BigInt(wanted) === BigInt(given)
    : Math.abs(Number(wanted) - Number(given)) < tolerance || wanted === given;
}

const kindOf = (value: unknown): string =>
  value === null ? 'null' : Array.isArray(value) ? 'list' : isNumber(value) ? 'number' : typeof value;

/** The first way in which a value differs from the wanted one. */
function differenceOf(wanted: unknown, given: unknown, config: Comparator): string | undefined {
  if (kindOf(wanted) !== kindOf(given)) return CATEGORY.type;
  if (isObject(wanted) || Array.isArray(wanted)) {
    const [parts, others] = [Object.entries(wanted), given as Record<string, unknown>];
    const sameShape = parts.length === Object.keys(others).length && parts.every(([key]) => Object.hasOwn(others, key));
    if (!sameShape) return Array.isArray(wanted) ? CATEGORY.length : CATEGORY.keys;
    return parts.map(([key, part]) => differenceOf(part, others[key], config)).find(Boolean);
  }
  const agree = isNumber(wanted)
    ? areClose(wanted, given as number, config.floating_point_comparison_threshold)
    : typeof wanted === 'string'
      ? areAlike(wanted, given as string, config.word_count_similarity_threshold)
      : wanted === given;
  return agree ? undefined : CATEGORY.value;
}

/** Why a call is not the wanted one, or undefined if it is. */
export function mismatchOf(wanted: ToolCall, given: ToolCall, config: Comparator): string | undefined {
  if (wanted.name !== given.name) return CATEGORY.tool;
  let args: unknown;
  try {
    args = parseJson(given.arguments);
  } catch {
    return CATEGORY.unreadable;
  }
  return differenceOf(parseJson(wanted.arguments), args, config);
}

/** The wanted calls that a largest matching serves. `fits[w][g]` says whether the given call g would serve w. */
export function servedIn(fits: readonly (readonly boolean[])[]): Set<number> {
  const owners = new Map<number, number>();
  const place = (wanted: number, tried: Set<number>): boolean =>
    (fits[wanted] ?? []).some((fit, given) => {
      if (!fit || tried.has(given)) return false;
      const owner = owners.get(given);
      if (owner !== undefined && !place(owner, tried.add(given))) return false;
      owners.set(given, wanted);
      return true;
    });
  for (const wanted of fits.keys()) place(wanted, new Set());
  return new Set(owners.values());
}
