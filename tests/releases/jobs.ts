/** The jobs that a release is recorded on, and that later versions must finish. */

/** A judge's address is part of its cache's keys, so it is fixed. Nothing listens there once the cache is full. */
export const CACHED_JUDGE_URL = 'http://127.0.0.1:1/v1';

export const JOBS = {
  multichallenge: [0, 1, 2].map((id) => ({ id, prompt: `task ${id}`, rubric: [{ question: 'Good?' }] })),
  math: [2, 3, 4].map((n) => ({ question: `What is ${n} + ${n}?`, expected_answer: String(2 * n) })),
  rubiks_cube: ['U', 'R', 'F'].map((scramble) => ({ scramble })),
};

export const isJudge = ({ text }) => text.includes('EVALUATION QUESTION:');

/** The judge only mentions its label, which the first release took for a verdict. */
export function reply(request) {
  if (isJudge(request)) return 'I lean towards [[YES]] here.';
  if (request.text.includes('What is')) return '\\boxed{4}';
  return request.text.includes('apply_move')
    ? '<tool_call>{"name":"apply_move","arguments":{"move":"U\'"}}</tool_call>'
    : 'An answer';
}
