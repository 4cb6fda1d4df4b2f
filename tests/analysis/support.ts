import { cli } from '../helpers/cli.ts';
import { answering } from '../helpers/harness.ts';

/** Bare rows from each task's rewards. Null is a masked rollout. */
export const rowsOf = (tasks, fieldsOf = () => ({})) =>
  tasks.flatMap((rewards, task) =>
    [rewards].flat().map((reward, repeat) => ({
      _ng_task_index: task,
      _ng_rollout_index: repeat,
      ...(reward === null ? { reward: 0, mask_sample: true, failure_kind: 'judge_failed' } : { reward }),
      ...fieldsOf(task, repeat),
    })),
  );

export const asking = (content) => ({ responses_create_params: { input: [{ role: 'user', content }] } });

/** A rubric task whose question is "Is it right about NAME?". */
export const rubricTask = (name, fields = {}) => ({
  id: name,
  ...asking(`Tell me about ${name}.`),
  rubric: [{ question: `Is it right about ${name}?` }],
  ...fields,
});

/** A judged rollout with one verdict for each letter of, say, "YN". */
export const judged = (task, letters, fields = {}) => ({
  _ng_task_index: task,
  _ng_rollout_index: 0,
  id: `t${task}`,
  ...asking(`task ${task}`),
  response: answering(`answer ${task}`),
  reward: [...letters].filter((letter) => letter === 'Y').length / letters.length,
  rubric_evaluations: [...letters].map((letter, item) => ({
    question: `question ${item}`,
    verdict: letter === 'Y' ? 'YES' : 'NO',
    score: Number(letter === 'Y'),
  })),
  ...fields,
});

/** Runs a command under --json in a folder. */
export async function ngJson(dir, ...args) {
  const result = await cli([...args, '--json'], { cwd: dir.path() });
  return { ...result, json: JSON.parse(result.stdout.trim().split('\n').at(-1) || 'null') };
}

/** The reply that a multichallenge judge is shown. */
export const replyIn = ({ text }) => /THE REPLY TO GRADE:\n(.*)\n\(end of the reply\)/s.exec(text)?.[1];

export const externalJudge = ({ url }) => [
  'configs/multichallenge_external_judge.yaml',
  `judge_base_url=${url}`,
  'judge_model_name=judge',
];
