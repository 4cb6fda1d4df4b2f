import { aggregateRubric, askJudge, defineResourcesServer, type JudgeOptions, Labels, withJoined } from 'ng-gym';
import { Config, checkConfig } from './config.ts';
import { metrics } from './metrics.ts';
import { systemMessageOf, templateOf } from './prompts.ts';
import { checkTask, modeOf, prepare, Task } from './rows.ts';

interface Evaluation {
  readonly question: string;
  readonly pass_criteria: string;
  readonly judge_prompt: string;
  readonly judge_response: string;
  /** Null for an empty answer, which no judge is asked about. */
  readonly verdict: string | null;
  readonly score: number;
  readonly weight: number;
}

export default defineResourcesServer({
  description: 'Multi-turn conversations, with the last reply judged by a rubric of yes-or-no questions',
  config: Config,
  checkConfig,
  task: Task,
  prepare,
  checkTask,
  metrics,

  setup({ config, link, log }) {
    const judge: JudgeOptions = {
      model: link(config.judge_model_server),
      labels: new Labels([config.yes_label, config.no_label]),
      params: { ...config.judge_responses_create_params, ...(config.protocol === 'original' && { temperature: 0 }) },
      system: systemMessageOf(config),
      retries: config.verdict_retries,
      yesOrNo: true,
      fallback: config.on_no_verdict === 'fail' ? undefined : 1,
    };
    return { judge, template: templateOf(config, log) };
  },

  async verify({ task, answer, config, state: { judge, template }, call }) {
    const unanswered = answer === '' && config.on_empty_response === 'zero';
    const response = judge.labels.neutralise(answer);

    const evaluate = async ({ question, pass_criteria, weight }: Task['rubric'][number]): Promise<Evaluation> => {
      const prompt = unanswered ? [] : template.parts({ context: task.context, response, question, pass_criteria });
      const judgement = unanswered ? undefined : await askJudge(judge, prompt, call);
      const verdict = judgement ? (judgement.label === 0 ? 'YES' : 'NO') : null;
      const score = Number(verdict === pass_criteria);
      const evaluation = {
        question,
        pass_criteria,
        judge_response: judgement?.text ?? '',
        verdict,
        score,
        weight: weight ?? 1,
      };
      return withJoined(evaluation, 'judge_prompt', prompt);
    };
    const evaluations: Evaluation[] = [];
    if (config.parallel_evaluation) evaluations.push(...(await Promise.all(task.rubric.map(evaluate))));
    else for (const item of task.rubric) evaluations.push(await evaluate(item));

    const aggregation_mode = modeOf(task, config);
    return {
      reward: aggregateRubric(aggregation_mode, evaluations),
      generated_response: answer,
      rubric_evaluations: evaluations,
      aggregation_mode,
      num_passed: evaluations.filter(({ score }) => score === 1).length,
      num_total: evaluations.length,
    };
  },
});
