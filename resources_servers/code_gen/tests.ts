import { inflateSync } from 'node:zlib';
import { BadRow, isObject, messageOf, Nullable, parseOr, type Static, Type } from 'ng-gym';
import type { StdinTest } from 'ng-gym/code';

const UNPACKED_BYTES = 500 << 20;

export const UnitTests = Type.Object({
  inputs: Nullable(Type.Array(Type.String())),
  outputs: Nullable(Type.Array(Type.String())),
  fn_name: Nullable(Type.String()),
  packed: Nullable(Type.String({ description: 'Both lists, as base64 of zlib of JSON' })),
});
type UnitTests = Static<typeof UnitTests>;

const PLACE = 'verifier_metadata.unit_tests';
const isTexts = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'string');

function unpacked(packed: string): unknown {
  try {
    return JSON.parse(inflateSync(Buffer.from(packed, 'base64'), { maxOutputLength: UNPACKED_BYTES }).toString());
  } catch (error) {
    throw new BadRow(
      `${PLACE}.packed is not base64 of zlib of at most 500 MiB of JSON (${messageOf(error)}); pack it again`,
    );
  }
}

/** Throws `BadRow`. */
export function testsOf(given: UnitTests): StdinTest[] {
  const lists = given.packed ? unpacked(given.packed) : given;
  const { inputs, outputs } = isObject(lists) ? lists : { inputs: undefined, outputs: undefined };
  if (!isTexts(inputs) || !isTexts(outputs) || inputs.length === 0)
    throw new BadRow(`${PLACE} has no tests; give inputs and outputs, as lists of text`);
  if (inputs.length !== outputs.length)
    throw new BadRow(
      `${PLACE} has ${inputs.length} inputs and ${outputs.length} outputs; give one output for each input`,
    );
  return inputs.map((input, at) => ({ input, output: outputs[at] as string }));
}

/** With `fn_name`, each line of an input, and each output, is JSON. Python's also has NaN and Infinity. */
export function demandJson(tests: readonly StdinTest[]): void {
  const isJson = (text: string): boolean => parseOr(text.replace(/NaN|Infinity/g, '0')) !== undefined;
  const at = tests.findIndex(
    ({ input, output }) => ![...input.split('\n').filter((line) => line.trim()), output].every(isJson),
  );
  if (at >= 0)
    throw new BadRow(
      `test ${at + 1} of ${PLACE} is not JSON; with fn_name, give one argument a line, and the result, as JSON`,
    );
}
