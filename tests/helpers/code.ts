/** The built-in servers that need a sandbox to start, and so are tested in the second tier. */
export const SANDBOXED = [
  'code_gen',
  'code_runner',
  'code_tests',
  'evalplus',
  'harbor',
  'math_with_code',
  'mcp',
  'command_agent',
];

export const fenced = (code, language = 'python') => `Here it is.\n\`\`\`${language}\n${code}\n\`\`\``;

/** A row of tests on standard input, from pairs of input and output. */
export const stdinRow = (pairs, fields = {}) => ({
  prompt: 'Solve it.',
  tests: pairs.map(([input, output]) => ({ input, output })),
  ...fields,
});

/** A row in HumanEval's form. */
export const functionRow = (asserts, fields = {}) => ({
  prompt: 'def double(x):\n    """Twice x."""\n',
  entry_point: 'double',
  test: `def check(candidate):\n${asserts.map((line) => `    ${line}\n`).join('')}`,
  ...fields,
});
export const DOUBLE = functionRow(
  ['assert candidate(2) == 4', 'assert candidate(-3) == -6', 'assert candidate("a") == "aa"'],
  {
    canonical_solution: '    return x * 2\n',
  },
);

export const codeGenRow = (inputs, outputs, fn_name) => ({
  prompt: 'Solve it.',
  verifier_metadata: { unit_tests: { inputs, outputs, fn_name } },
});
