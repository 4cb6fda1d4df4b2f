import { parseJson, stringifyJson } from '../../contract/json.ts';
import { parsePythonLiteral } from './literal.ts';

const sources = new WeakMap<object, string>();

/** The list or object that a text holds, in JSON or as a Python literal. */
export function parseStructure(text: string): object | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    return parseJson(text) as object;
  } catch {
    return parsePythonLiteral(text);
  }
}

/** A list, or the one that a cell spells in JSON or as Python or NumPy prints it. Undefined for anything else. */
export function listIn(value: unknown): readonly unknown[] | undefined {
  const list = typeof value === 'string' ? (parseStructure(value) ?? parsePythonLiteral(value, true)) : value;
  return Array.isArray(list) ? list : undefined;
}

/** A cell's value: its text, unless it holds a list or an object. */
export function cellValue(text: string): unknown {
  // With no quote in it, `[1, 2.50]` is as likely an interval as a list, and reading it would change its spelling.
  const value = /^\s*(?:[[{][^"']*["']|\[\]\s*$|\{\}\s*$)/.test(text) ? parseStructure(text) : undefined;
  if (value) sources.set(value, text);
  return value ?? text;
}

/** The text of the cell that a list or object was read from, if it was. */
export const cellText = (value: unknown): string | undefined =>
  typeof value === 'object' && value !== null ? sources.get(value) : undefined;

/** Any value as the text of a prompt. */
export const asText = (value: unknown): string =>
  typeof value === 'string' ? value : (cellText(value) ?? stringifyJson(value));
