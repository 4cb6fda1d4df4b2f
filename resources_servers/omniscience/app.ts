import { highestK, Nullable, passRates, Type } from 'ng-gym';
import { askedIn, defineJudgeServer, demandText, Letters, PromptFileKeys, readPrompt } from 'ng-gym/toolkit';

const VERDICTS = ['correct', 'incorrect', 'partial', 'not_attempted'] as const;
const labels = new Letters(['A', 'B', 'C', 'D'], ['CORRECT', 'INCORRECT', 'PARTIAL_ANSWER', 'NOT_ATTEMPTED']);

export default defineJudgeServer({
  description: 'Factual answers, with an index that counts a wrong one against the model and an abstention not at all',
  config: PromptFileKeys,
  task: Type.Object({ question: Nullable(Type.String()), expected_answer: Type.String() }),
  checkTask(task) {
    demandText(task, 'expected_answer');
    askedIn(task, 'question');
  },

  async questions(context) {
    const path = context.config.judge_prompt_path ?? 'resources_servers/omniscience/prompts/judge.yaml';
    const prompt = await readPrompt(context, 'omniscience', path, ['generation', 'question', 'expected_answer']);
    return { grade: { ...prompt, labels, fallback: 1 } };
  },

  async verify({ task, answer, state: { jury, grade }, call }) {
    const shown = { question: askedIn(task, 'question'), expected_answer: task.expected_answer, generation: answer };
    const ruling = answer === '' ? undefined : await jury.ask(grade, shown, call);
    const verdict = VERDICTS[ruling?.label ?? 3];
    const [right, wrong] = [Number(verdict === 'correct'), Number(verdict === 'incorrect')];
    return {
      reward: right,
      extracted_answer: answer,
      verdict,
      judge_output: ruling?.text ?? null,
      ...Object.fromEntries(VERDICTS.map((name) => [`is_${name}`, Number(verdict === name)])),
      omniscience_index: right - wrong,
      is_hallucination: wrong,
    };
  },

  goldAnswer: (task) => task.expected_answer,

  metrics(tasks) {
    const metrics = passRates(tasks, {
      answerKey: 'extracted_answer',
      scores: ({ verdict }) => ({
        judge_correct: verdict === 'correct',
        judge_incorrect: verdict === 'incorrect' ? -1 : 0,
        judge_partially_correct: verdict === 'partial',
        judge_abstained: verdict === 'not_attempted',
      }),
    });
    for (const key of Object.keys(metrics).filter((name) => name.endsWith('/judge_correct'))) {
      const named = (score: string): string => key.replace(/correct$/, score);
      const share = (score: string): number => Math.abs(metrics[named(score)] ?? 0);
      const wrong = share('incorrect');
      metrics[named('omni_index')] = share('correct') - wrong;
      metrics[named('omni_hallucination')] =
        wrong && (100 * wrong) / (wrong + share('partially_correct') + share('abstained'));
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
