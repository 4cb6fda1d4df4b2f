import { cli } from './cli.ts';
import { folder, mock, startNg } from './harness.ts';

export const isJudge = ({ text }) => text.includes('EVALUATION QUESTION:');
export const taskNumber = ({ text }) => Number(/task (\d+)/.exec(text)[1]);

/** Even tasks pass. */
export const evenPasses = (request) =>
  isJudge(request) ? (taskNumber(request) % 2 === 0 ? '[[YES]]' : '[[NO]]') : 'An answer';

export const rubricTasks = (count) =>
  Array.from({ length: count }, (_, id) => ({ id, prompt: `task ${id}`, rubric: [{ question: 'Good?' }] }));

export const pairs = (rows) => rows.map((row) => `${row._ng_task_index}:${row._ng_rollout_index}`).sort();

/** A folder with tasks and a MultiChallenge config, a mock behind it, and ways to run it into out.jsonl. */
export async function job(tasks, reply = evenPasses, model = {}) {
  const state = { reply };
  const endpoint = await mock((...args) => state.reply(...args));
  const keys = {
    openai_base_url: '${policy_base_url}',
    openai_api_key: '${policy_api_key}',
    openai_model: '${policy_model_name}',
    ...model,
  };
  const files = folder({
    'tasks.jsonl': typeof tasks === 'number' ? rubricTasks(tasks) : tasks,
    'config.yaml': {
      config_paths: ['configs/multichallenge.yaml'],
      policy_model: { responses_api_models: { openai_model: keys } },
    },
  });
  const args = (more) => [
    'run',
    'config.yaml',
    '--input',
    'tasks.jsonl',
    '--output',
    'out.jsonl',
    ...endpoint.flags,
    ...more,
  ];
  return {
    ...files,
    endpoint,
    state,
    args,
    run: (...more) => cli(args(more), { cwd: files.path() }),
    start: (...more) => startNg(args(more), { cwd: files.path() }),
    scored: () => files.rows('out.jsonl'),
    failed: () => files.rows('out_failures.jsonl'),
  };
}
