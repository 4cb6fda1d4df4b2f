import { aggregateRubric, compileTemplate, type Fields, type Row } from 'ng-gym';
import { ballotOf, compilePattern, defineJudgeServer, evaluationOf, type Ruling, wordsOf } from 'ng-gym/toolkit';
import { asksByItem, Config, checkConfig, templateOf } from './config.ts';
import { gradingOf } from './grading.ts';
import { type Item, modeOf, rubricOf, valuesFor } from './rows.ts';

const folded = (text: string): string => wordsOf(text.toLowerCase()).join(' ');

function fits({ matches, equals }: Config['decide_first'][number], task: Row, answer: string): boolean {
  if (typeof matches === 'string') return compilePattern(matches).test(answer);
  const template = compileTemplate(equals ?? '');
  return folded(answer) === folded(template.fill(valuesFor(template, task)));
}

export default defineJudgeServer({
  description: 'A judge from YAML alone: labels, a scale or a JSON field, for one question or a rubric',
  config: Config,
  checkConfig,

  checkTask(task, context) {
    const { config, log } = context;
    const template = templateOf(context);
    const items = asksByItem(template) ? rubricOf(task, config, log) : undefined;
    if (items) modeOf(items, config);
    for (const item of items ?? [undefined]) valuesFor(template, task, item);
    for (const rule of config.decide_first) fits(rule, task, '');
  },

  questions(context) {
    const grading = gradingOf(context.config);
    const { labels, yesOrNo } = grading;
    return { grading, question: { template: templateOf(context), answer: 'response', labels, yesOrNo } };
  },

  async verify({ task, answer, config, state: { jury, question, grading }, call, log }) {
    if (answer === '' && config.on_empty_response === 'zero')
      return { reward: Math.min(0, grading.lowest), reason: 'empty_final_answer' };
    const rule = config.decide_first.findIndex((each) => fits(each, task, answer));
    if (rule >= 0) return { reward: config.decide_first[rule]?.reward as number, reason: `decide_first.${rule}` };

    const rewardOf = ({ label }: Ruling): number => (label === undefined ? grading.lowest : grading.rewardOf(label));
    const nameOf = ({ label }: Ruling): string | null => (label === undefined ? null : grading.nameOf(label));
    /** The rulings on one question, the one that counts last. */
    const hear = async (item?: Item): Promise<Ruling[]> => {
      const values = { ...valuesFor(question.template, task, item), response: answer };
      const first = await jury.ask(question, values, call);
      if (!config.swap_with || rewardOf(first) === grading.lowest) return [first];
      const second = await jury.askSwapped(question, values, config.swap_with, call);
      return rewardOf(second) <= rewardOf(first) ? [first, second] : [second, first];
    };

    if (!asksByItem(question.template)) {
      const rulings = await hear();
      const decisive = rulings.at(-1) as Ruling;
      const judge_evaluations = rulings.map((ruling) => evaluationOf(ruling, grading.nameOf));
      return { reward: rewardOf(decisive), verdict: nameOf(decisive), judge_evaluations };
    }

    const evaluate = async (item: Item): Promise<Fields & { score: number; weight: number }> => {
      const ruling = (await hear(item)).at(-1) as Ruling;
      const { criterion, inverted, weight = 1 } = item;
      // With no verdict an item is not met, and a penalty not escaped.
      const score =
        ruling.label === undefined ? Number(weight < 0) : inverted ? 1 - rewardOf(ruling) : rewardOf(ruling);
      const said = { judge_prompt: ruling.prompt.join(''), judge_response: ruling.text, verdict: nameOf(ruling) };
      return {
        question: criterion,
        ...(inverted && { pass_criteria: 'NO' }),
        ...said,
        score,
        weight,
        ...ballotOf(ruling, grading.nameOf),
      };
    };
    const items = rubricOf(task, config, log);
    const [aggregation_mode, rubric_evaluations] = [modeOf(items, config), await Promise.all(items.map(evaluate))];
    const reward =
      aggregation_mode === 'product'
        ? rubric_evaluations.reduce((product, { score }) => product * score, 1)
        : aggregateRubric(aggregation_mode, rubric_evaluations);
    return { reward, rubric_evaluations, aggregation_mode };
  },
});
