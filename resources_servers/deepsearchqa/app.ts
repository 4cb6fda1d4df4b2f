import { isObject, Type } from 'ng-gym';
import { defineJudgeServer, demandText, JsonVerdict, JudgeKeys, readPrompt } from 'ng-gym/toolkit';

const KEY = 'Answer Correctness';

/** Whether each part of the right answer was found, and how many further answers were given. */
function tallyOf(report: unknown): { found: boolean[]; extra: number } | undefined {
  const { 'Correctness Details': details, 'Excessive Answers': extra = [] } = isObject(report) ? report : {};
  const found = Object.values(isObject(details) ? details : {});
  const isSound = found.length > 0 && found.every((each) => typeof each === 'boolean') && Array.isArray(extra);
  return isSound ? { found, extra: extra.length } : undefined;
}

function figuresOf(report: unknown): Record<string, number> & { f1: number } {
  const { found = [false], extra = 0 } = tallyOf(report) ?? {};
  const hits = found.filter(Boolean).length;
  const [precision, recall] = [hits && hits / (hits + extra), hits / found.length];
  return {
    precision,
    recall,
    f1: hits && (2 * precision * recall) / (precision + recall),
    fully_correct: Number(recall === 1 && extra === 0),
    fully_incorrect: Number(hits === 0),
    correct_with_extraneous: Number(recall === 1 && extra > 0),
  };
}

const labels = new JsonVerdict({
  keys: [KEY],
  examples: [true, false].map((answer) => ({ [KEY]: { 'Correctness Details': { answer } } })),
  wanted: `the JSON object with "${KEY}"`,
  graded: true,
  verdictOf: (object) => tallyOf(object[KEY]) && figuresOf(object[KEY]).f1,
});

export default defineJudgeServer({
  description: 'Research questions with one answer or a set, scored by the F1 of what a judge finds in the reply',
  config: JudgeKeys,
  task: Type.Object({ problem: Type.String(), answer: Type.String(), answer_type: Type.String() }),
  checkTask: (task) => demandText(task, 'problem', 'answer'),

  async questions(context) {
    const path = 'resources_servers/deepsearchqa/judge_prompt.txt';
    return {
      found: {
        ...(await readPrompt(context, 'deepsearchqa', path, ['response', 'problem', 'answer', 'answer_type'])),
        labels,
      },
    };
  },

  async verify({ task, answer: response, state: { jury, found }, call }) {
    const { problem, answer, answer_type } = task;
    const ruling =
      response === '' ? undefined : await jury.ask(found, { problem, answer, answer_type, response }, call);
    const judge_output = (ruling?.label !== undefined && labels.objectIn(ruling.text)?.[KEY]) || {};
    return { reward: ruling?.label ?? 0, ...figuresOf(judge_output), judge_output };
  },

  goldAnswer: (task) => task.answer,
});
