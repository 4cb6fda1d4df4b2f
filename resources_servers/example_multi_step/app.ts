import { defineResourcesServer, isFunctionCall, type ModelResponse, Type, tool } from 'ng-gym';

/** The list in the last `extract_synonym_values` call. A call that holds no list of integers submits nothing. */
function submitted({ output }: ModelResponse): readonly number[] {
  const call = output.filter(isFunctionCall).findLast(({ name }) => name === 'extract_synonym_values');
  try {
    const values: unknown = JSON.parse(call?.arguments ?? '{}').synonym_values;
    return Array.isArray(values) && values.every(Number.isInteger) ? values : [];
  } catch {
    return [];
  }
}

export default defineResourcesServer({
  description: 'An example with several steps: look values up with one tool, and submit them with another',
  task: Type.Object({
    expected_synonym_values: Type.Array(Type.Integer(), { minItems: 1 }),
    minefield_label_value: Type.Optional(Type.Integer()),
  }),
  tools: {
    get_synonym_value: tool(
      Type.Object({ synonym: Type.String() }),
      ({ synonym }) => ({ synonym_value: [...synonym].reduce((sum, each) => sum + (each.codePointAt(0) ?? 0), 0) }),
      'Gives the value of one synonym.',
    ),
    extract_synonym_values: tool(
      Type.Object({ synonym_values: Type.Array(Type.Integer()) }),
      () => ({ success: true }),
      'Submits the values, in order.',
    ),
  },
  verify({ task: { expected_synonym_values: expected, minefield_label_value }, response }) {
    const values = submitted(response);
    const accuracy = values.join() === expected.join();
    const set_overlap = new Set(values.filter((value) => expected.includes(value))).size / expected.length;
    return {
      reward: Number(accuracy),
      parsed_synonym_values: values,
      accuracy,
      set_overlap,
      original_term_minefield_hit: values.some((value) => value === minefield_label_value),
      order_instruction_following_failure: !accuracy && set_overlap === 1,
    };
  },
});
