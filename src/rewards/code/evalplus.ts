/** EvalPlus's tasks, which have inputs and a reference, and no expected values. */
import { deflateSync, inflateSync } from 'node:zlib';
import { BadRow } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import { sourceOf } from '../../support/json-source.ts';
import type { Suite } from './function-tests.ts';

export interface EvalPlusTask {
  readonly task_id?: unknown;
  readonly prompt: string;
  readonly entry_point: string;
  readonly canonical_solution: string;
  readonly base_input: readonly unknown[];
  /** A task without any has `{}`. */
  readonly plus_input?: unknown;
  readonly atol?: number | null;
  /** Both lists as they were written, deflated, in base64. */
  readonly exact_inputs?: string;
}

export type Inputs = 'base_input' | 'plus_input';
const BOTH = ['base_input', 'plus_input'] as const;

export const inputsOf = (task: EvalPlusTask, which: Inputs): readonly unknown[] => {
  const given = task[which];
  return Array.isArray(given) ? given : [];
};

const inputsJson = (task: EvalPlusTask): string =>
  BOTH.map((which) => `"${which}":${sourceOf(inputsOf(task, which)) ?? stringifyJson(inputsOf(task, which))}`).join();

/** Adds `exact_inputs` if a number would change its type on the way to Python. */
export function withExactInputs<T extends EvalPlusTask>(task: T): T {
  const json = task.exact_inputs ? '' : inputsJson(task);
  return /\d\.0\b|\de[+-]?\d|Infinity|NaN/.test(json)
    ? { ...task, exact_inputs: deflateSync(json).toString('base64') }
    : task;
}

export function demandInputs(task: EvalPlusTask): void {
  const all = BOTH.flatMap((which) => inputsOf(task, which));
  if (all.length === 0) throw new BadRow('base_input and plus_input are empty; give at least one list of arguments');
  if (!all.every(Array.isArray)) throw new BadRow('each item of base_input and plus_input must be a list of arguments');
}

/** A call may take `factor` times the reference's CPU time, and at least `least_s`. */
export function referenceSuite(task: EvalPlusTask, inputs: readonly Inputs[] = BOTH, least_s = 1, factor = 4): Suite {
  const { task_id, prompt, entry_point, canonical_solution, atol, exact_inputs } = task;
  const lists = exact_inputs ? inflateSync(Buffer.from(exact_inputs, 'base64')).toString() : inputsJson(task);
  const rest = stringifyJson({ task_id, prompt, entry_point, canonical_solution, atol });
  return { kind: 'reference', task: `{${lists},${rest.slice(1)}`, inputs, least_s, factor };
}
