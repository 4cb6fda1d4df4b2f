import { highestK, Nullable, passRates, Type } from 'ng-gym';
import { askedIn, defineJudgeServer, demandText, Letters, PromptFileKeys, readPrompt } from 'ng-gym/toolkit';

const VERDICTS = ['correct', 'incorrect', 'not_attempted'] as const;
const labels = new Letters(['A', 'B', 'C'], ['CORRECT', 'INCORRECT', 'NOT_ATTEMPTED']);

export default defineJudgeServer({
  description: 'Short factual answers, which a judge finds correct, incorrect or not attempted',
  config: PromptFileKeys,
  task: Type.Object({ question: Nullable(Type.String()), expected_answer: Type.String() }),
  checkTask(task) {
    demandText(task, 'expected_answer');
    askedIn(task, 'question');
  },

  async questions(context) {
    const path = context.config.judge_prompt_path ?? 'resources_servers/simpleqa/prompts/judge.yaml';
    return {
      grade: {
        ...(await readPrompt(context, 'simpleqa', path, ['generation', 'question', 'expected_answer'])),
        labels,
      },
    };
  },

  async verify({ task, answer, state: { jury, grade }, call }) {
    const shown = { question: askedIn(task, 'question'), expected_answer: task.expected_answer, generation: answer };
    const ruling = answer === '' ? undefined : await jury.ask(grade, shown, call);
    const verdict = VERDICTS[ruling?.label ?? 2];
    const flags = Object.fromEntries(VERDICTS.map((name) => [`is_${name}`, Number(verdict === name)]));
    return {
      reward: Number(verdict === 'correct'),
      extracted_answer: answer,
      verdict,
      judge_output: ruling?.text ?? null,
      ...flags,
    };
  },

  goldAnswer: (task) => task.expected_answer,

  metrics(tasks) {
    const metrics = passRates(tasks, {
      answerKey: 'extracted_answer',
      scores: ({ verdict }) => Object.fromEntries(VERDICTS.map((name) => [name, verdict === name])),
    });
    for (const [key, correct] of Object.entries(metrics).filter(([name]) => name.endsWith('/correct'))) {
      const family = key.slice(0, -'/correct'.length);
      const precision = correct && (100 * correct) / (correct + (metrics[`${family}/incorrect`] ?? 0));
      metrics[`${family}/accuracy_given_attempted`] = precision;
      metrics[`${family}/f1`] = correct && (2 * precision * correct) / (precision + correct);
    }
    return {
      metrics,
      key: [
        ...highestK(metrics, 'pass@1[avg-of-{k}]'),
        ...highestK(metrics, 'pass@{k}', (score) => score !== 'no_answer'),
      ],
    };
  },
});
