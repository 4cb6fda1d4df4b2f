import {
  AnyObject,
  BadRow,
  defineResourcesServer,
  type JudgeOptions,
  lastUserText,
  ModelRef,
  Nullable,
  OnNoVerdict,
  passRateKeys,
  passRates,
  Type,
  VerdictRule,
} from 'ng-gym';
import { bareGold, checkGold, demandGold, extractAnswer, gradeMath, REPEATS_QUESTION } from 'ng-gym/math';
import { boxedShapes, checkRequestFields, demandPrompt, noteOwnPrompt } from 'ng-gym/toolkit';
import { judgeBothWays, LABELS, SYSTEM_MESSAGE } from './judge.ts';

const BOXED = { requireBoxed: true };
const NEEDLESS = 'Has no effect: the grader is bounded by steps, and starts no process';

/** A gold without the `$…$` or `\(…\)` around it. */
function bare(gold: string): string {
  const [, dollars, brackets] = /^(?:\$+([^$]*)\$+|\\[([]((?:(?!\\[)\]]).)*)\\[)\]])$/s.exec(gold.trim()) ?? [];
  return (dollars ?? brackets ?? gold).trim();
}

export default defineResourcesServer({
  description: 'Math with a boxed answer, scored by the math grader and, where that finds no match, by a judge',
  config: Type.Object({
    judge_model_server: Type.Optional(ModelRef()),
    judge_responses_create_params: AnyObject({ default: {}, description: "The judge's request fields" }),
    should_use_judge: Type.Boolean({ default: true, description: 'Ask the judge when the grader finds no match' }),
    verdict_retries: Type.Integer({ minimum: 0, default: 2, description: 'Further tries when a reply has no verdict' }),
    verdict_rule: VerdictRule(),
    on_no_verdict: OnNoVerdict(),
    decimal_mark: Nullable(
      Type.Enum(['point', 'comma'], {
        description: 'How the golds write numbers: with comma, 2,5 is 2.5 and 1.200 is 1200',
      }),
    ),
    library_verifier_timeout_seconds: Type.Optional(Type.Number({ exclusiveMinimum: 0, description: NEEDLESS })),
    library_verifier_max_concurrency: Type.Optional(Type.Integer({ minimum: 1, description: NEEDLESS })),
  }),
  task: Type.Object({ question: Nullable(Type.String()), expected_answer: Type.String() }),
  shapes: boxedShapes('expected_answer'),

  checkConfig({ config }) {
    const problems = checkRequestFields('judge_responses_create_params', config.judge_responses_create_params);
    if (config.should_use_judge && !config.judge_model_server) {
      problems.push({ key: 'judge_model_server', message: 'is missing; add it, or set should_use_judge: false' });
    }
    return problems;
  },

  checkTask(task, { config: { should_use_judge: judged, decimal_mark }, log }) {
    const gold = bare(task.expected_answer);
    if (gold === '') throw new BadRow('expected_answer is empty; give the answer');
    demandGold(gold, { row: task, log, judged, decimalMark: decimal_mark ?? undefined });
    if (judged) demandPrompt(task.question || lastUserText(task.responses_create_params));
  },

  setup({ name, config, link, log }): JudgeOptions | undefined {
    if (config.library_verifier_timeout_seconds || config.library_verifier_max_concurrency) {
      log.info(`${name}: the library_verifier_* keys are not needed here; they apply with runtime: python`);
    }
    if (!config.should_use_judge || !config.judge_model_server) return undefined;
    noteOwnPrompt({ name, log });
    return {
      model: link(config.judge_model_server),
      labels: LABELS,
      system: SYSTEM_MESSAGE,
      params: config.judge_responses_create_params,
      retries: config.verdict_retries,
      rule: config.verdict_rule,
      yesOrNo: true,
      fallback: config.on_no_verdict === 'fail' ? undefined : 1,
    };
  },

  async verify({ task, answer, config, state: judge, call }) {
    const [gold, decimalMark] = [bare(task.expected_answer), config.decimal_mark ?? undefined];
    const question = task.question || lastUserText(task.responses_create_params);
    const { reward, extracted_answer, reason } =
      judge && checkGold(gold, { decimalMark })
        ? { reward: 0, extracted_answer: extractAnswer(answer, BOXED), reason: undefined }
        : gradeMath(answer, gold, { ...BOXED, question, decimalMark });
    const graded = { reward, extracted_answer, library_reward: reward, judge_evaluations: null, judged: false };
    // A judge would find the question equal to its answer.
    if (reason === REPEATS_QUESTION) return graded;
    // A reply that denies or doubts its box, or has none, commits to nothing that a judge could accept.
    const committed = judge && reward === 0 ? extractAnswer(answer, BOXED) : null;
    if (!judge || !committed) return graded;
    const { equal, evaluations } = await judgeBothWays(
      judge,
      { question, gold: bareGold(task.expected_answer, { decimalMark }), answer: committed },
      call,
    );
    return { ...graded, reward: Number(equal), judge_evaluations: evaluations, judged: true };
  },

  goldAnswer: ({ expected_answer }, config) =>
    `\\boxed{${bareGold(bare(expected_answer), { decimalMark: config.decimal_mark ?? undefined })}}`,

  metrics(tasks) {
    const metrics = passRates(tasks, {
      answerKey: 'extracted_answer',
      scores: ({ library_reward, judged, judge_evaluations, reward }) => ({
        symbolic_accuracy: library_reward as number | undefined,
        judge_accuracy: judged || judge_evaluations ? Number(reward) : undefined,
      }),
    });
    return { metrics, key: passRateKeys(metrics) };
  },
});
