// A scripted vLLM with token ids. Usage: node engine.mjs TURNS TOKENS
// An episode is TURNS calls of a tool and a last reply, each of TOKENS sampled tokens. GET /seen gives what it was sent.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

const [TURNS = 0, TOKENS = 0] = process.argv.slice(2).map(Number);
const [FIRST_PROMPT, OBSERVED] = [200, 100];
const seen = { bytes: 0, calls: 0, prefixes: 0 };

/** @param {number} turn */
const promptLength = (turn) => FIRST_PROMPT + turn * (TOKENS + OBSERVED);
/**
 * Spread over a real vocabulary, so that they have as many digits.
 * @type {(from: number, to: number) => number[]}
 */
const idsBetween = (from, to) =>
  Array.from({ length: to - from }, (_, at) => 500 + (((from + at) * 104_729) % 151_000));

/**
 * @param {number} turn
 * @param {boolean} withIds
 */
function completion(turn, withIds) {
  const [prompt, sampled] = [
    idsBetween(0, promptLength(turn)),
    idsBetween(promptLength(turn), promptLength(turn) + TOKENS),
  ];
  const call = {
    id: `call_${turn}`,
    type: 'function',
    function: { name: 'increment_counter', arguments: '{"count": 1}' },
  };
  const content = sampled.map((id) => ({
    token: `token_id:${id}`,
    logprob: Math.fround(-(id % 1009) / 733),
    bytes: [32, 97, 110, 100],
    top_logprobs: [],
  }));
  const message = {
    role: 'assistant',
    content: ' and so'.repeat(TOKENS * 0.7),
    tool_calls: turn < TURNS ? [call] : undefined,
  };
  const choice = {
    index: 0,
    message,
    finish_reason: turn < TURNS ? 'tool_calls' : 'stop',
    logprobs: { content },
    token_ids: withIds ? sampled : undefined,
  };
  const usage = { prompt_tokens: prompt.length, completion_tokens: TOKENS, total_tokens: prompt.length + TOKENS };
  return {
    id: 'chat',
    object: 'chat.completion',
    created: 1,
    model: 'stand-in',
    choices: [choice],
    usage,
    prompt_token_ids: withIds ? prompt : undefined,
  };
}

const made = new Map();
/**
 * @param {string} url
 * @param {{messages: {role: string, prompt_token_ids?: number[]}[], return_token_ids: boolean}} body
 */
function replyTo(url, { messages, return_token_ids }) {
  const turn = messages.filter(({ role }) => role === 'tool').length;
  const tokenizes = url.endsWith('/tokenize');
  if (!tokenizes) {
    seen.calls++;
    // As NeMo RL's engine does.
    const prefix = messages.findLast((message) => message.prompt_token_ids)?.prompt_token_ids;
    if (prefix?.length === promptLength(turn - 1)) seen.prefixes++;
  }
  const key = [turn, tokenizes, return_token_ids].join();
  if (!made.has(key))
    made.set(
      key,
      JSON.stringify(tokenizes ? { tokens: idsBetween(0, promptLength(turn)) } : completion(turn, return_token_ids)),
    );
  return made.get(key);
}

const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
  const body = await buffer(request);
  seen.bytes += body.length;
  const other = request.url === '/seen' ? seen : { object: 'list', data: [{ id: 'stand-in', object: 'model' }] };
  response.setHeader('content-type', 'application/json');
  response.end(
    request.method === 'POST' ? replyTo(request.url ?? '', JSON.parse(String(body))) : JSON.stringify(other),
  );
});
server.listen(0, '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  console.log(JSON.stringify({ url: `http://127.0.0.1:${port}/v1` }));
});
