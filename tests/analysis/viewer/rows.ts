import { answering } from '../../helpers/harness.ts';

/** A stored rollout with one rubric item. */
export function rollout(task, repeat, reward, answer = `answer ${task}.${repeat}`, fields = {}) {
  const verdict = reward === 1 ? 'YES' : 'NO';
  return {
    id: `t${task}`,
    _ng_task_index: task,
    _ng_rollout_index: repeat,
    axis: task % 2 ? 'odd' : 'even',
    responses_create_params: { input: [{ role: 'user', content: `question ${task}` }] },
    response: answering(answer),
    reward,
    rubric_evaluations: [
      { question: 'Good?', pass_criteria: 'YES', verdict, score: reward, judge_response: 'Because.' },
    ],
    ...fields,
  };
}

export const failure = (task, repeat, kind = 'judge_failed') => ({
  _ng_task_index: task,
  _ng_rollout_index: repeat,
  failure_kind: kind,
  failure_reason: 'no verdict came',
});

export const line = (row) => `${JSON.stringify(row)}\n`;
