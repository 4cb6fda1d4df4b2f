/** What a code environment or a terminal's grader left in a row. */

import { isObject, stringifyJson } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { asName, asNumber, fieldAt, objectsIn } from '../fields.ts';
import type { Facts, Grading, Program } from './api.ts';
import { shown } from './blocks.ts';
import { clipped } from './facts.ts';

const TESTS_SHOWN = 50;

export const PROGRAM_FIELDS = [
  ...['extracted_code', 'extracted_model_code', 'failed_test', 'tests_passed', 'tests_total'],
  ...['tests', 'test', 'test_list', 'base_input', 'plus_input'],
];
export const GRADING_FIELDS = ['grader_output', 'undone', 'tampered'];

const listIn = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

const partsOf = (parts: Fields): Facts =>
  Object.entries(parts)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([name, value]) => [name, clipped(typeof value === 'string' ? value : stringifyJson(value))]);

/** In each of the forms that `code_tests` and `code_gen` take. */
function testsIn(row: Fields): Fields[] {
  const outputs = listIn(fieldAt(row, 'verifier_metadata.unit_tests.outputs'));
  return [
    ...objectsIn(row.tests).map(({ input, output }) => ({ input, expected: output })),
    ...listIn(fieldAt(row, 'verifier_metadata.unit_tests.inputs')).map((input, at) => ({
      input,
      expected: outputs[at],
    })),
    ...[...listIn(row.base_input), ...listIn(row.plus_input)].map((input) => ({ input })),
    ...listIn(row.test_list).map((test) => ({ test })),
  ];
}

function failureIn(row: Fields): Fields | undefined {
  const failed = row.failed_test ?? fieldAt(row, 'metadata.failed_test');
  if (isObject(failed)) return failed;
  // `code_gen` keeps NeMo Gym's names, and a result for each test up to the first that fails.
  const { error_message, error, inputs, expected, output } = isObject(row.metadata) ? row.metadata : ({} as Fields);
  if (error_message === undefined) return undefined;
  const index = listIn(row.result).findIndex((result) => result !== true);
  return {
    index: index < 0 ? undefined : index,
    status: error_message,
    message: error,
    input: inputs,
    expected,
    output,
  };
}

export function programIn(row: Fields): Program | null {
  const field = ['extracted_code', 'extracted_model_code'].find((name) => name in row);
  if (!field) return null;
  const [tests, failed] = [testsIn(row), failureIn(row)];
  return {
    code: shown(row[field]),
    language: asName(row.language) ?? 'python',
    passed: asNumber(row.tests_passed) ?? null,
    total: asNumber(row.tests_total) ?? (tests.length || null),
    tests: tests.slice(0, TESTS_SHOWN).map(partsOf),
    tests_left_out: Math.max(0, tests.length - TESTS_SHOWN),
    test_code: shown(row.test),
    failure: failed
      ? {
          index: asNumber(failed.index) ?? null,
          status: shown(failed.status),
          message: shown(failed.message),
          parts: partsOf({ test: failed.test, input: failed.input, expected: failed.expected, output: failed.output }),
        }
      : null,
  };
}

export function gradingIn(row: Fields): Grading | null {
  if (!GRADING_FIELDS.some((name) => name in row)) return null;
  return { output: shown(row.grader_output), undone: listIn(row.undone).map(shown), tampered: shown(row.tampered) };
}
