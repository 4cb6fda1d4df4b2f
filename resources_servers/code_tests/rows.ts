/** The four forms of a row, each as what to ask, how to test, and its own reference. */
import { BadRow, type Fields, Nullable, type Sandboxes, type SandboxSettings, type Static, Type } from 'ng-gym';
import {
  codeIn,
  completing,
  demandInputs,
  type EvalPlusTask,
  inputsOf,
  languageNames,
  languageOf,
  type Parts,
  PYTHON_NAMES,
  promptReadings,
  referenceSuite,
  runFunctionTests,
  runStdinTests,
  type Suite,
  type TestOptions,
  type TestReport,
} from 'ng-gym/code';
import { suggest } from 'ng-gym/toolkit';

const Text = Nullable(Type.String());
const Lines = Nullable(Type.Array(Type.String()));
const Printed = Type.Unsafe<string | number>({ type: ['string', 'number'] });

export const Task = Type.Object({
  entry_point: Text,
  test: Text,
  base_input: Nullable(Type.Array(Type.Unknown())),
  atol: Nullable(Type.Number()),
  canonical_solution: Text,
  test_list: Lines,
  test_imports: Lines,
  test_setup_code: Text,
  code: Text,
  tests: Nullable(Type.Array(Type.Object({ input: Nullable(Printed), output: Printed }))),
  language: Text,
  reference_solution: Text,
});
export type Task = Static<typeof Task> & Fields;

export interface Problem {
  /** The language's names, the main one first. */
  readonly languages: readonly string[];
  readonly entryPoint?: string;
  readonly reference?: string;
  test(sandboxes: Sandboxes, code: string, options: TestOptions): Promise<TestReport>;
}

const FORMS = 'give tests: [{input, output}]; or prompt, entry_point and test, as HumanEval; or test_list, as MBPP';

function functionProblem(suite: Suite, partsOf: (code: string) => Parts): Pick<Problem, 'languages' | 'test'> {
  return {
    languages: PYTHON_NAMES,
    test: (sandboxes, code, options) => runFunctionTests(sandboxes, partsOf(code), suite, options),
  };
}

function stdinProblem(task: Task, settings: SandboxSettings): Problem {
  const wanted = task.language || 'python';
  const language = languageOf(settings, wanted);
  if (!language) {
    throw new BadRow(
      `language "${wanted}" is not known; ${suggest(wanted, languageNames(settings))}, or add it under sandbox.languages`,
    );
  }
  const tests = (task.tests ?? []).map(({ input, output }) => ({ input: String(input ?? ''), output: String(output) }));
  if (tests.every(({ output }) => output.trim() === ''))
    throw new BadRow('no test expects any output, so any program would pass; give output');
  return {
    languages: language.names,
    reference: codeIn(task.reference_solution || task.canonical_solution || '', language.names),
    test: (sandboxes, code, options) => runStdinTests(sandboxes, { language, code }, tests, options),
  };
}

function assertsProblem(task: Task): Problem {
  const own = task.code ?? task.canonical_solution ?? '';
  const setup = [...(task.test_imports ?? []), task.test_setup_code ?? ''].join('\n');
  // MBPP+ on the hub has its further tests in `test`.
  const asserts = [...(task.test_list ?? []), task.test ?? ''];
  const defined = [...own.matchAll(/^def +(\w+)/gm)].map(([, name]) => name as string);
  return {
    ...functionProblem({ kind: 'asserts', reference: own, setup, asserts }, (code) => [
      [(task.test_imports ?? []).join('\n')],
      [code],
    ]),
    entryPoint: defined.findLast((name) => asserts.some((line) => line.includes(name))),
    reference: own || undefined,
  };
}

function completionProblem(task: Task, entryPoint: string): Problem {
  const { prompt, test, canonical_solution: body } = task;
  if (typeof prompt !== 'string')
    throw new BadRow('prompt must be text: the start of the code, up to the body of entry_point');
  const known = { entryPoint, reference: body ? prompt + body : undefined };
  const partsOf = (code: string): Parts => completing(prompt, code, entryPoint);
  if (!task.base_input) {
    const suite = { kind: 'check', prompt: promptReadings(prompt), entry_point: entryPoint, test: test ?? '' } as const;
    return { ...known, ...functionProblem(suite, partsOf) };
  }
  if (!body)
    throw new BadRow('canonical_solution is missing, and base_input has no expected values without it; add it');
  const plus = task as unknown as EvalPlusTask;
  demandInputs(plus);
  const total = inputsOf(plus, 'base_input').length + inputsOf(plus, 'plus_input').length;
  return {
    ...known,
    languages: PYTHON_NAMES,
    test: async (sandboxes, code, options) => ({
      ...(await runFunctionTests(sandboxes, partsOf(code), referenceSuite(plus), options)),
      total,
    }),
  };
}

/** Throws `BadRow`. */
export function problemOf(task: Task, settings: SandboxSettings): Problem {
  if (task.tests?.length) return stdinProblem(task, settings);
  if (task.entry_point && (task.base_input || task.test?.trim())) return completionProblem(task, task.entry_point);
  if (task.test_list?.some((line) => line.trim())) return assertsProblem(task);
  throw new BadRow(`the row has no tests; ${FORMS}`);
}

const fenced = (code: string): string => `\`\`\`python\n${code.trim()}\n\`\`\``;

/** What the policy is asked, for a row whose own text is not yet a request for code. */
export function questionOf(row: Fields): string | undefined {
  const statement = row.text ?? row.prompt;
  if (row.responses_create_params || row.messages || typeof statement !== 'string') return undefined;
  if (Array.isArray(row.tests) && row.tests.length > 0) return undefined;
  const reply = 'Reply with the whole function, and any imports that it needs, in one Python code block.';
  if (row.entry_point && !row.test_list) return `Complete this function.\n\n${fenced(statement)}\n\n${reply}`;
  // One test shows the function's name and arguments. With all of them, a table of answers would pass.
  const [example] = Array.isArray(row.test_list) ? row.test_list : [];
  return typeof example === 'string'
    ? `${statement}\n\nIt is called like this:\n\n${fenced(example)}\n\n${reply}`
    : undefined;
}
