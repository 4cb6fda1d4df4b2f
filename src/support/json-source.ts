/** JSON.parse reads 1.0 as 1, which is another value to Python. So a table of arguments keeps its text. */
import { isObject } from '../contract/json.ts';

const texts = new WeakMap<object, { readonly json: string; readonly key: string }>();
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]/g;

/** Notes the text behind each field of a parsed object that is a list of lists. */
export function keepSource<T>(parsed: T, json: string): T {
  for (const [key, value] of isObject(parsed) ? Object.entries(parsed) : []) {
    if (Array.isArray(value) && Array.isArray(value[0])) texts.set(value, { json, key });
  }
  return parsed;
}

/** Such a field as it was written, if that is known. */
export function sourceOf(value: object): string | undefined {
  const { json = '', key } = texts.get(value) ?? {};
  let [depth, name, start] = [0, '', 0];
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (token === '[' || token === '{') {
      if (++depth === 2) start = index;
    } else if (token === ']' || token === '}') {
      if (depth-- === 2 && name === JSON.stringify(key)) return json.slice(start, index + 1);
    } else if (depth === 1) name = token;
  }
  return undefined;
}
