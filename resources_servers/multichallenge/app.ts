import { aggregateRubric, defineResourcesServer, Labels, mean } from 'ng-gym';
import { ballotOf, checkJudgeKeys, juryOf, noteOwnPrompt, withJoined } from 'ng-gym/toolkit';
import { Config, checkConfig } from './config.ts';
import { metrics } from './metrics.ts';
import { systemMessageOf, templateOf } from './prompts.ts';
import { asScored, checkTask, modeOf, prepare, type RubricItem, Task } from './rows.ts';
import { SHAPES } from './sheets.ts';

interface Evaluation {
  readonly question: string;
  readonly pass_criteria: string;
  readonly judge_prompt: string;
  readonly judge_response: string;
  /** Null for an empty answer, which no judge is asked about, and for a tie under `on_tie: zero`. */
  readonly verdict: string | null;
  readonly score: number;
  readonly weight: number;
  /** Only where several votes were cast. */
  readonly votes?: readonly object[];
  readonly disagreement?: number;
}

const verdictOf = (label: number | undefined): string | null =>
  label === undefined ? null : label === 0 ? 'YES' : 'NO';

export default defineResourcesServer({
  description: 'Multi-turn conversations, with the last reply judged by a rubric of yes-or-no questions',
  config: Config,
  checkConfig: (context) => [...checkJudgeKeys(context), ...checkConfig(context)],
  task: Task,
  shapes: SHAPES,
  prepare,
  checkTask,
  metrics,

  oneCopy: (config) => Boolean(config.judge_endpoint_max_concurrency),

  setup(context) {
    const { config, log } = context;
    if (!config.judge_prompt_template && config.protocol === 'gym') noteOwnPrompt(context);
    const params = {
      ...config.judge_responses_create_params,
      ...(config.protocol === 'original' && { temperature: 0 }),
    };
    const asking = {
      template: templateOf(config, log),
      answer: 'response',
      labels: new Labels([config.yes_label, config.no_label]),
      system: systemMessageOf(config),
      yesOrNo: true,
      fallback: 1,
    };
    return { asking, jury: juryOf({ ...context, config: { ...config, judge_responses_create_params: params } }) };
  },

  async verify({ task, answer, config, state: { asking, jury }, call }) {
    const unanswered = answer === '' && config.on_empty_response === 'zero';
    const response = asking.labels.neutralise(answer);
    const aggregation_mode = modeOf(task, config);
    // The paper's judge is not shown the conversation.
    const asked = config.protocol === 'original' ? { ...call, images: undefined } : call;

    const evaluate = async (item: RubricItem): Promise<Evaluation> => {
      const { question } = item;
      const { pass_criteria, weight } = asScored(item, aggregation_mode);
      const prompt = unanswered
        ? []
        : asking.template.parts({ context: task.context, response, question, pass_criteria: item.pass_criteria });
      const judgement = unanswered ? undefined : await jury.put(asking, prompt, asked);
      const verdict = verdictOf(judgement?.label);
      // A tie earns nothing: it meets no item, and escapes no penalty.
      const score = Number(judgement && !verdict ? weight < 0 : verdict === pass_criteria);
      const evaluation = {
        question,
        pass_criteria,
        judge_response: judgement?.text ?? '',
        verdict,
        score,
        weight,
      };
      if (judgement?.votes) Object.assign(evaluation, ballotOf(judgement, verdictOf));
      return withJoined(evaluation, 'judge_prompt', prompt);
    };
    const evaluations: Evaluation[] = [];
    const alone = config.parallel_evaluation ? Number(config.warm_prefix_cache) : task.rubric.length;
    for (const item of task.rubric.slice(0, alone)) evaluations.push(await evaluate(item));
    evaluations.push(...(await Promise.all(task.rubric.slice(alone).map(evaluate))));

    return {
      reward: aggregateRubric(aggregation_mode, evaluations),
      generated_response: answer,
      rubric_evaluations: evaluations,
      aggregation_mode,
      num_passed: evaluations.filter(({ score }) => score === 1).length,
      num_total: evaluations.length,
      ...(evaluations[0]?.votes && { judge_disagreement: mean(evaluations.map((item) => item.disagreement ?? 0)) }),
    };
  },
});
