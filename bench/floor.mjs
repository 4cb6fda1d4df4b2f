// The least that the MultiChallenge job can cost in Node: its model calls and its output, and no check, retry or server.
// `node floor.mjs BASE_URL TASKS REPEATS CONCURRENCY OUTPUT`
import { openSync, readFileSync, writeSync } from 'node:fs';
import { Agent, request } from 'node:http';

/** @typedef {{ output: [{ content: [{ text: string }] }] }} Reply */
/** @typedef {{ responses_create_params: object, context: string, rubric: { question: string }[] }} Task */

const [baseUrl, tasksPath = '', repeats, concurrency, outputPath = ''] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true, maxFreeSockets: 4096 });
const output = openSync(outputPath, 'w');
/** @type {Task[]} */
const tasks = readFileSync(tasksPath, 'utf8')
  .trimEnd()
  .split('\n')
  .map((line) => JSON.parse(line));

/**
 * @param {object} fields
 * @returns {Promise<Reply>}
 */
function ask(fields) {
  return new Promise((resolve, reject) => {
    const call = request(`${baseUrl}/responses`, {
      agent,
      method: 'POST',
      headers: { 'content-type': 'application/json' },
    });
    call.on('error', reject).on('response', (reply) => {
      /** @type {Buffer[]} */
      const parts = [];
      reply.on('data', (part) => parts.push(part));
      reply.on('end', () => resolve(JSON.parse(Buffer.concat(parts).toString())));
    });
    call.end(JSON.stringify({ model: 'stand-in', ...fields }));
  });
}

/**
 * @param {Task} task
 * @returns {Promise<void>}
 */
async function score(task) {
  const response = await ask(task.responses_create_params);
  const judging = task.rubric.map(async ({ question }) => {
    const judge_prompt = `${task.context}\n\n${response.output[0].content[0].text}\n\nEVALUATION QUESTION:\n${question}`;
    const judged = await ask({ input: [{ role: 'user', content: judge_prompt }] });
    const judge_response = judged.output[0].content[0].text;
    return { question, judge_prompt, judge_response, score: judge_response.includes('[[YES]]') ? 1 : 0 };
  });
  const rubric_evaluations = await Promise.all(judging);
  const reward = rubric_evaluations.filter((item) => item.score).length / rubric_evaluations.length;
  writeSync(output, `${JSON.stringify({ ...task, response, rubric_evaluations, reward })}\n`);
}

// The workers share one iterator, so each rollout is taken once.
const queue = Array.from({ length: Number(repeats) }, () => tasks)
  .flat()
  .values();
const workers = Array.from({ length: Number(concurrency) }, async () => {
  for (const task of queue) await score(task);
});
await Promise.all(workers);
agent.destroy();
