import { Type } from 'typebox';
import { readPrompt } from '../config/prompt-file.ts';
import type { ResourcesDefinition } from '../contract/define.ts';
import { Nullable } from '../contract/refs.ts';
import { evaluationOf } from '../rewards/judge/jury.ts';
import { PromptFileKeys } from '../rewards/judge/keys.ts';
import { Labels } from '../rewards/judge/labels.ts';
import { askedIn, demandText } from '../rewards/judge/rows.ts';
import { passRateKeys, passRatesBy } from '../rewards/metrics/pass-rates.ts';
import { defineJudgeServer } from './judge-server.ts';

export interface MathJudgeSpec {
  readonly impl: string;
  readonly description: string;
  /** The label for a right answer, then the one for a wrong one. */
  readonly labels: readonly [string, string];
  /** The prompt's placeholder for the answer. */
  readonly placeholder: string;
  /** What the judge is shown of the answer. */
  shown(answer: string): string;
  /** The field by which pass rates are also given. */
  readonly subset?: string;
}

const Config = Type.Object({
  ...PromptFileKeys.properties,
  should_use_judge: Type.Boolean({ default: true, description: 'Ask the judge when the grader finds no match' }),
  library_verifier_timeout_seconds: Nullable(Type.Number({ description: 'Has no effect' })),
  library_verifier_max_concurrency: Nullable(Type.Integer({ description: 'Has no effect' })),
});

/** A server on which the math grader decides first, and a judge hears what it does not accept. */
export function defineMathJudgeServer({
  impl,
  description,
  placeholder,
  shown,
  subset = '',
  ...spec
}: MathJudgeSpec): ResourcesDefinition {
  const labels = new Labels(spec.labels);
  return defineJudgeServer({
    description,
    config: Config,
    task: Type.Object({ question: Nullable(Type.String()), expected_answer: Type.String() }),
    checkTask(task) {
      demandText(task, 'expected_answer');
      askedIn(task, 'question');
    },

    async questions(context) {
      const path = context.config.judge_prompt_path ?? `resources_servers/${impl}/prompts/judge.yaml`;
      const prompt = await readPrompt(context, impl, path, [placeholder, 'problem', 'expected_answer']);
      // The grader is large, and most users of the toolkit have no need of it.
      return { same: { ...prompt, labels }, math: await import('../rewards/math/index.ts') };
    },

    async verify({ task, answer, config, state: { jury, same, math }, call }) {
      const [problem, { expected_answer }] = [askedIn(task, 'question'), task];
      const readable = !config.should_use_judge || !math.checkGold(expected_answer);
      const { reward, extracted_answer, reason } = readable
        ? math.gradeMath(answer, expected_answer, { question: problem })
        : { reward: 0, extracted_answer: math.extractAnswer(answer), reason: undefined };
      const graded = { reward, extracted_answer, library_reward: reward, judge_evaluations: null, judged: false };
      if (reward === 1 || answer === '' || !config.should_use_judge || reason === math.REPEATS_QUESTION) return graded;
      const ruling = await jury.ask(same, { problem, expected_answer, [placeholder]: shown(answer) }, call);
      const judge_evaluations = [evaluationOf(ruling, labels.all)];
      return { ...graded, reward: Number(ruling.label === 0), judge_evaluations, judged: true };
    },

    goldAnswer: ({ expected_answer: gold }) => (gold.includes('\\boxed') ? gold : `\\boxed{${gold}}`),

    metrics(tasks) {
      const metrics = passRatesBy(tasks, subset, {
        answerKey: 'extracted_answer',
        scores: ({ library_reward, judged, reward }) => ({
          symbolic_accuracy: Number(library_reward),
          judge_accuracy: judged ? Number(reward) : undefined,
        }),
      });
      return { metrics, key: passRateKeys(metrics) };
    },
  });
}
