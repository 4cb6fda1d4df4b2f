import { defineResourcesServer, passRateKeys, passRates, SandboxConfig, Sandboxes, Type, withRequest } from 'ng-gym';
import { codeIn, type EvalPlusTask, passedIn, References, withExactInputs } from 'ng-gym/code';
import { problemOf, questionOf, Task } from './rows.ts';

export default defineResourcesServer({
  description: "Code, scored by tests in a sandbox: HumanEval's, EvalPlus's and MBPP's rows, or inputs with outputs",
  config: Type.Object({
    sandbox: SandboxConfig(),
    reward: Type.Enum(['all', 'share'], { default: 'all', description: '1 if all tests pass, or the share that do' }),
  }),
  task: Task,

  prepare(given) {
    const row = Array.isArray(given.base_input) ? withExactInputs(given as typeof given & EvalPlusTask) : given;
    const question = questionOf(row);
    if (!question) return row;
    return { ...row, responses_create_params: withRequest({ ...row, prompt: question }).responses_create_params };
  },
  checkTask: (task, { config }) => void problemOf(task, config.sandbox),

  setup: async (context) => ({ sandboxes: await Sandboxes.start(context), references: new References() }),
  teardown: ({ sandboxes }) => sandboxes.close(),

  async tryTask(task, { config, state: { sandboxes, references } }) {
    const { reference, test } = problemOf(task, config.sandbox);
    const identity = [task.prompt, task.plus_input, ...Object.keys(Task.properties).map((key) => task[key])];
    if (reference) return references.demand(identity, (signal) => test(sandboxes, reference, { signal }));
    // Tests that are code can at least be loaded, and run on nothing.
    if (!task.tests?.length)
      await references.demand(identity, async (signal) => void (await test(sandboxes, 'pass', { signal })));
  },

  async verify({ task, answer, config, state, call: { signal } }) {
    const { languages, entryPoint, test } = problemOf(task, config.sandbox);
    const code = codeIn(answer, languages, entryPoint);
    if (!code)
      return { reward: 0, extracted_code: null, reason: `no answer: the reply has no whole block of ${languages[0]}` };
    const goOn = config.reward === 'share';
    const report = await test(state.sandboxes, code, { signal, goOn });
    const { failed, total } = report;
    return {
      reward: failed ? (goOn ? passedIn(report) / total : 0) : 1,
      extracted_code: code,
      tests_passed: passedIn(report),
      tests_total: total,
      failed_test: failed,
      reason: failed ? `test ${failed.index + 1} of ${total}: ${failed.message}` : 'all tests passed',
    };
  },

  goldAnswer(task, config) {
    const { reference, languages } = problemOf(task, config.sandbox);
    return reference && `\`\`\`\`${languages[0]}\n${reference}\n\`\`\`\``;
  },

  metrics(tasks) {
    const metrics = passRates(tasks);
    return { metrics, key: passRateKeys(metrics) };
  },
});
