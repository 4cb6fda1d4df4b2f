// The least that a client can do for the training job: the same calls and the same rows, with no check, retry or server.
// Usage: node training-floor.mjs BASE_URL TASKS OUTPUT IN_FLIGHT
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';

const [url, input = '', output = '', inFlight] = process.argv.slice(2);

/**
 * @param {object} body
 * @returns {Promise<{prompt_token_ids: number[], choices: [{message: {tool_calls?: [{id: string}]}, token_ids: number[], logprobs: {content: {logprob: number}[]}}]}>}
 */
function complete(body) {
  return new Promise((resolve, reject) => {
    const sent = request(`${url}/chat/completions`, { method: 'POST' }, (reply) => {
      /** @type {Buffer[]} */
      const chunks = [];
      reply.on('data', (chunk) => chunks.push(chunk));
      reply.on('end', () => resolve(JSON.parse(Buffer.concat(chunks).toString())));
    });
    sent
      .on('error', reject)
      .end(JSON.stringify({ ...body, model: 'stand-in', logprobs: true, return_token_ids: true }));
  });
}

/** @param {{responses_create_params: {input: unknown[], tools: object[]}}} task */
async function play(task) {
  const { input: history, tools } = task.responses_create_params;
  const turns = [];
  for (;;) {
    const messages = turns.length > 0 ? history.with(-2, turns.at(-1)) : history;
    const { choices, prompt_token_ids } = await complete({ messages, tools });
    const [{ message, token_ids, logprobs }] = choices;
    turns.push({
      ...message,
      prompt_token_ids,
      generation_token_ids: token_ids,
      generation_log_probs: logprobs.content.map((each) => each.logprob),
    });
    if (!message.tool_calls) return appendFileSync(output, `${JSON.stringify({ turns, reward: 1 })}\n`);
    history.push(message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: '{"success":true}' });
  }
}

writeFileSync(output, '');
const lines = readFileSync(input, 'utf8').trim().split('\n').values();
await Promise.all(
  Array.from({ length: Number(inFlight) }, async () => {
    for (const line of lines) await play(JSON.parse(line));
  }),
);
