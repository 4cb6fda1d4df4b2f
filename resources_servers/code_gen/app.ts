import {
  defineResourcesServer,
  type Fields,
  groupBy,
  highestK,
  type ModelResponse,
  Nullable,
  passRates,
  reasoningOf,
  SandboxConfig,
  Sandboxes,
  Type,
} from 'ng-gym';
import { type FailedTest, outputText, PYTHON, runFunctionTests, runStdinTests } from 'ng-gym/code';
import { demandJson, testsOf, UnitTests } from './tests.ts';

const CODES = { passed: true, wrong: -2, timeout: -3, error: -4 };
const NAMES = { wrong: 'Wrong Answer', timeout: 'Time Limit Exceeded', error: 'Runtime Error' };

/** What lies between the last two lines that hold a fence. */
function codeIn(reply: string): string {
  const lines = reply.split('\n');
  const [from, to] = lines.flatMap((line, at) => (line.includes('```') ? at : [])).slice(-2);
  return from === undefined || to === undefined ? '' : lines.slice(from + 1, to).join('\n');
}

/** A think tag in the answer, or one twice in the thinking. */
function hasStrayTags(response: ModelResponse): boolean {
  const thinking = response.output.map((item) => (item.type === 'reasoning' ? reasoningOf(item) : '')).join('');
  return ['<think>', '</think>'].some((tag) => outputText(response).includes(tag) || thinking.split(tag).length > 2);
}

const metadataOf = ({ status, message, input, expected, output }: FailedTest): Fields => ({
  error_code: CODES[status],
  error_message: NAMES[status],
  error: message,
  inputs: input,
  expected,
  output,
});

const accuracyOf = (tasks: readonly (readonly Fields[])[]): Record<string, number> =>
  passRates(tasks, { answerKey: 'extracted_model_code', scores: ({ reward }) => ({ accuracy: Number(reward) > 0 }) });

export default defineResourcesServer({
  description: "Competition programs in Python, on LiveCodeBench's form of tests, in a sandbox",
  config: Type.Object({
    sandbox: SandboxConfig(),
    num_processes: Nullable(Type.Integer({ minimum: 1, description: 'Submissions at once, up to the cores' })),
    unit_test_timeout_secs: Nullable(
      Type.Number({ exclusiveMinimum: 0, description: 'In place of sandbox.cpu_time_s' }),
    ),
    debug: Type.Boolean({ default: false, description: 'Log each failed test' }),
    reasoning_format_penalty: Type.Number({ default: 0, description: 'The reward when think tags stray' }),
  }),
  task: Type.Object({ verifier_metadata: Type.Object({ unit_tests: UnitTests, difficulty: Nullable(Type.String()) }) }),

  checkTask({ verifier_metadata: { unit_tests } }) {
    const tests = testsOf(unit_tests);
    if (unit_tests.fn_name) demandJson(tests);
  },

  setup: (context) => Sandboxes.start(context, { most: context.config.num_processes ?? undefined, upstream: true }),
  teardown: (sandboxes) => sandboxes.close(),

  async verify({ task, response, answer, config, state: sandboxes, call, log }) {
    const { unit_tests, difficulty = null } = task.verifier_metadata;
    const code = codeIn(answer);
    const read = {
      extracted_model_output: outputText(response) || null,
      extracted_model_code: code || null,
      difficulty,
    };
    if (!code)
      return {
        reward: 0,
        ...read,
        result: null,
        metadata: null,
        unit_tests_time_taken: null,
        reasoning_format_violation_rate: 0,
      };

    const [tests, name, began] = [testsOf(unit_tests), unit_tests.fn_name, performance.now()];
    const options = { signal: call.signal, seconds: config.unit_test_timeout_secs ?? undefined, contest: true };
    const { statuses, failed } = await (name
      ? runFunctionTests(sandboxes, [[code]], { kind: 'json', name, tests }, options)
      : runStdinTests(sandboxes, { language: PYTHON, code }, tests, options));
    const seconds = (performance.now() - began) / 1000;
    if (failed && config.debug) log.info(`test ${failed.index + 1}: ${failed.message}`, { rollout_id: call.id });
    const strays = hasStrayTags(response);
    return {
      reward: strays ? config.reasoning_format_penalty : Number(!failed),
      ...read,
      result: statuses.map((status) => (name && status === 'wrong' ? false : CODES[status])),
      metadata: failed ? metadataOf(failed) : { 'execution time': seconds },
      unit_tests_time_taken: seconds,
      reasoning_format_violation_rate: Number(strays),
    };
  },

  metrics(tasks) {
    const metrics = accuracyOf(tasks);
    const isAccuracy = (score: string): boolean => score === 'accuracy';
    const key = (['pass@1[avg-of-{k}]', 'pass@{k}', 'majority@{k}'] as const).flatMap((family) =>
      highestK(metrics, family, isAccuracy),
    );
    for (const [difficulty, own] of groupBy(tasks, ([first]) => String(first?.difficulty ?? ''))) {
      const part = difficulty ? accuracyOf(own) : {};
      for (const [name, value] of Object.entries(part)) metrics[`${difficulty}/${name}`] = value;
      key.push(...highestK(part, 'pass@1[avg-of-{k}]', isAccuracy).map((name) => `${difficulty}/${name}`));
    }
    return { metrics, key };
  },
});
