import { parseJson, stringifyJson } from '../../contract/json.ts';
import { redact } from '../../support/secrets.ts';

/** A value as JSON, with secrets hidden in its strings alone: a key made of digits may also be a token's id. */
export function redactedJson(value: unknown, indent?: number): string {
  const text = stringifyJson(value, indent);
  if (redact(text) === text) return text;
  const clean = (each: unknown): unknown => {
    if (typeof each !== 'object' || each === null) return typeof each === 'string' ? redact(each) : each;
    if (Array.isArray(each)) return each.map(clean);
    return Object.fromEntries(Object.entries(each).map(([name, item]) => [name, clean(item)]));
  };
  return stringifyJson(clean(parseJson(text)), indent);
}
