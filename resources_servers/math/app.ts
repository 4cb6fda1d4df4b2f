import {
  type CallContext,
  defineResourcesServer,
  isTruncated,
  lastMessage,
  lastUserText,
  passRateKeys,
  passRates,
  Type,
  textOf,
  tool,
} from 'ng-gym';
import { bareGold } from 'ng-gym/math';
import { Batch, batchMetrics, Step, step } from './batch.ts';
import { Config, isChoice } from './config.ts';
import { demandReadable, goldOf } from './gold.ts';
import { Graders } from './graders.ts';
import { SHAPES } from './shapes.ts';

const Gold = Type.Optional(Type.Unsafe<string | number | null>({ type: ['string', 'number', 'null'] }));

export default defineResourcesServer({
  description: 'Math and multiple-choice answers, checked against a gold answer',
  config: Config,
  task: Type.Object({
    ground_truth: Gold,
    expected_answer: Gold,
    answer: Type.Optional(Type.Unknown()),
    solution: Type.Optional(Type.Unknown()),
  }),
  shapes: SHAPES,
  // A JSON schema has no type for an integer past 2^53, so such a gold becomes text.
  prepare(row) {
    const huge = ['ground_truth', 'expected_answer'].filter((key) => typeof row[key] === 'bigint');
    return huge.length === 0 ? row : { ...row, ...Object.fromEntries(huge.map((key) => [key, String(row[key])])) };
  },
  checkTask: (task, { config, log }) => demandReadable(task, config, log),
  goldAnswer: (task, config) =>
    isChoice(config)
      ? `Answer: ${goldOf(task)}`
      : `\\boxed{${bareGold(goldOf(task), { decimalMark: config.decimal_mark ?? undefined })}}`,

  setup: ({ config: { verifier_type, require_evaluated, require_boxed, decimal_mark, num_workers } }) =>
    Graders.start({ verifier_type, require_evaluated, require_boxed, decimal_mark }, num_workers ?? 0),
  teardown: (graders) => graders.close(),

  // The grader takes the text with its thinking, so that this route and /step drop the same part of it.
  async verify({ task, response, state }) {
    const verdict = await state.grade({
      response: textOf(lastMessage(response)?.content),
      gold: goldOf(task),
      question: lastUserText(task.responses_create_params),
      cutOff: isTruncated(response),
    });
    return { ...verdict };
  },

  metrics(tasks) {
    const metrics = passRates(tasks, { answerKey: 'extracted_answer' });
    return { metrics, key: passRateKeys(metrics) };
  },

  routes: {
    step: tool(Step, (body, _session, context: CallContext<Config, Graders>) => step(body, context)),
    batch_metrics: tool(Batch, batchMetrics),
  },
});
