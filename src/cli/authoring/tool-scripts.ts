/** Tool calls for a row, made up from the tools' schemas. */
import { deepFreeze, isObject } from '../../contract/json.ts';
import type { Fields, Row } from '../../contract/wire.ts';

export type Script = readonly { readonly name: string; readonly args: unknown }[];

const MAX_DEPTH = 6;

interface Seed {
  readonly number: number;
  readonly text: string;
  readonly turn: number;
}

function exampleOf(schema: unknown, seed: Seed, depth = 0): unknown {
  if (!isObject(schema) || depth > MAX_DEPTH) return seed.text;
  if ('const' in schema) return schema.const;
  const listed = schema.enum ?? schema.examples;
  if (Array.isArray(listed)) return listed[seed.turn % listed.length];
  const branches = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(branches)) return exampleOf(branches[0], seed, depth + 1);
  const type = [schema.type].flat()[0];
  if (type === 'boolean') return true;
  if (type === 'null') return null;
  if (type === 'integer' || type === 'number') {
    const value = type === 'integer' ? Math.round(seed.number) : seed.number;
    return Math.min(Math.max(value, Number(schema.minimum ?? value)), Number(schema.maximum ?? Number.MAX_VALUE));
  }
  if (type === 'array') {
    return Array.from({ length: Number(schema.minItems) || 1 }, () => exampleOf(schema.items, seed, depth + 1));
  }
  if (type !== 'object' && !schema.properties) return schema.default ?? seed.text;
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return Object.fromEntries(properties.map(([key, property]) => [key, exampleOf(property, seed, depth + 1)]));
}

/** The row's own values, and the differences of its numbers, are the arguments most likely to change a reward. */
function seedsOf(row: Fields): Seed[] {
  const values = Object.entries(row).flatMap(([key, value]) => (key.startsWith('_') ? [] : [value]));
  const own = values.filter((value) => typeof value === 'number').slice(0, 3);
  const numbers = [...new Set([1, ...own.flatMap((a) => own.map((b) => a - b)).filter((gap) => gap > 0), ...own])];
  const texts = values.filter((value) => typeof value === 'string').slice(0, 3);
  const words = [...new Set(['a', ...texts.flatMap((text) => [text, text.split(' ', 1)[0] ?? text])])];
  return Array.from({ length: Math.min(6, Math.max(2, numbers.length, words.length)) }, (_, turn) => ({
    number: numbers[turn % numbers.length] as number,
    text: words[turn % words.length] as string,
    turn,
  }));
}

const toolsOf = (row: Row): { name: string; parameters: unknown }[] =>
  (row.responses_create_params.tools ?? []).flatMap(({ name, parameters }) => (name ? { name, parameters } : []));

/** Each script calls every tool that the row offers, forwards or backwards, with arguments that fit. */
export function scriptsFor(row: Row): Script[] {
  const tools = toolsOf(row);
  if (tools.length === 0) return [];
  return seedsOf(row).flatMap((seed) => {
    const calls = tools.map(({ name, parameters }) => ({
      name,
      args: exampleOf(parameters ?? { type: 'object' }, seed),
    }));
    return deepFreeze(seed.turn === 0 ? [calls, [...calls.toReversed(), ...calls]] : [calls]);
  });
}

/** Calls as a careless policy makes them: without arguments, and with ones of the wrong type. */
export function badCallsFor(row: Row): Script {
  return toolsOf(row).flatMap(({ name, parameters }) => {
    const keys = Object.keys(isObject(parameters) && isObject(parameters.properties) ? parameters.properties : {});
    const filled = [null, { not: ['this'] }].map((value) => Object.fromEntries(keys.map((key) => [key, value])));
    return [{}, ...filled].map((args) => deepFreeze({ name, args }));
  });
}
