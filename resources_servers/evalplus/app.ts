import { existsSync } from 'node:fs';
import { BadRow, defineResourcesServer, highestK, Nullable, passRates, SandboxConfig, Sandboxes, Type } from 'ng-gym';
import {
  codeIn,
  completing,
  demandInputs,
  type EvalPlusTask,
  type Inputs,
  inputsOf,
  outputText,
  PYTHON_NAMES,
  References,
  referenceSuite,
  runFunctionTests,
  type TestReport,
} from 'ng-gym/code';
import { suggest } from 'ng-gym/toolkit';
import { isFileName, loadTasks } from './dataset.ts';

const UNTESTED = { base_status: null, plus_status: null, is_correct: false, is_correct_plus: false, metadata: null };

function taskIn(tasks: ReadonlyMap<string, EvalPlusTask>, id: string): EvalPlusTask {
  const task = tasks.get(id);
  if (!task)
    throw new BadRow(
      `verifier_metadata.task_id "${id}" is not in the dataset; check the key dataset, or ${suggest(id, tasks.keys())}`,
    );
  return task;
}

const statusOf = ({ failed }: TestReport): string => (failed ? 'fail' : 'pass');
const detailsOf = ({ statuses }: TestReport): number[] => statuses.map((status) => Number(status === 'passed'));

export default defineResourcesServer({
  description: "HumanEval+ and MBPP+: a function must agree with the task's reference, in a sandbox",
  config: Type.Object({
    sandbox: SandboxConfig(),
    dataset: Type.String({
      default: 'humaneval',
      description: "humaneval, mbpp, or the path or URL of a file in EvalPlus's form",
    }),
    evalplus_version: Type.String({ default: 'default', description: "The data's release, such as v0.1.10" }),
    num_processes: Nullable(Type.Integer({ minimum: 1, description: 'Submissions at once, up to the cores' })),
    min_time_limit: Type.Number({
      exclusiveMinimum: 0,
      default: 1,
      description: 'The least CPU time that a call gets',
    }),
    gt_time_limit_factor: Type.Number({
      minimum: 0,
      default: 4,
      description: "A call gets this many times the reference's",
    }),
  }),
  task: Type.Object({ verifier_metadata: Type.Object({ task_id: Type.String() }) }),

  checkConfig: ({ config: { dataset }, resolvePath }) =>
    isFileName(dataset) && !existsSync(resolvePath(dataset))
      ? [{ key: 'dataset', message: `is "${dataset}", which is no file; give humaneval, mbpp, or a path` }]
      : [],

  async setup(context) {
    const sandboxes = await Sandboxes.start(context, {
      most: context.config.num_processes ?? undefined,
      upstream: true,
    });
    const tasks = await loadTasks(context).catch((error) => sandboxes.close().then(() => Promise.reject(error)));
    return { sandboxes, tasks, references: new References() };
  },
  teardown: ({ sandboxes }) => sandboxes.close(),

  async tryTask({ verifier_metadata: { task_id } }, { config, state: { sandboxes, tasks, references } }) {
    const own = taskIn(tasks, task_id);
    await references.demand(task_id, (signal) => {
      demandInputs(own);
      const suite = referenceSuite(own, undefined, config.min_time_limit, config.gt_time_limit_factor);
      return runFunctionTests(sandboxes, [[own.prompt + own.canonical_solution]], suite, { signal });
    });
  },

  async verify({ task, response, answer, config, state: { sandboxes, tasks }, call: { signal } }) {
    const own = taskIn(tasks, task.verifier_metadata.task_id);
    const code = answer.includes('```') ? codeIn(answer, PYTHON_NAMES, own.entry_point) : undefined;
    const read = { extracted_model_output: outputText(response) || null, extracted_model_code: code?.trim() ?? null };
    if (!code) return { reward: 0, ...read, ...UNTESTED };

    const test = async (inputs: Inputs): Promise<TestReport> => {
      if (inputsOf(own, inputs).length === 0) return { statuses: [], total: 0, failed: null };
      const suite = referenceSuite(own, [inputs], config.min_time_limit, config.gt_time_limit_factor);
      return runFunctionTests(sandboxes, completing(own.prompt, code, own.entry_point), suite, { signal });
    };
    const [base, plus] = [await test('base_input'), await test('plus_input')];
    const failed_test = base.failed ?? plus.failed;
    return {
      reward: Number(!failed_test),
      ...read,
      base_status: statusOf(base),
      plus_status: statusOf(plus),
      is_correct: !base.failed,
      is_correct_plus: !failed_test,
      metadata: { base_details: detailsOf(base), plus_details: detailsOf(plus), failed_test },
    };
  },

  metrics(tasks) {
    const metrics = passRates(tasks, {
      answerKey: 'extracted_model_code',
      scores: (rollout) => ({
        passing_base_tests: rollout.is_correct === true,
        passing_plus_tests: rollout.is_correct_plus === true,
      }),
    });
    const families = ['pass@1[avg-of-{k}]', 'pass@{k}', 'majority@{k}'] as const;
    return { metrics, key: families.flatMap((family) => highestK(metrics, family, (score) => score !== 'no_answer')) };
  },
});
