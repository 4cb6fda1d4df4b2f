// An endpoint that costs as little as it can: `node stand-in.mjs [LATENCY_MS]`. It prints {"url": …} when ready.
// A judge gets a verdict, a policy with the counter's tools calls them TOOL_TURNS times, and any other gets an answer
// of the length of real ones.
import { createServer } from 'node:http';

const TOOL_TURNS = 5;
// No two answers are alike, as with a real policy.
let answers = 0;
const latency = Number(process.argv[2] ?? 0);
const ANSWER = 'Here is a plan that keeps to what you told me earlier, with a reason for each of its steps.\n'.repeat(
  20,
);
const REASONS = 'The reply keeps to what the user said earlier in the conversation. '.repeat(4);

/**
 * @param {object} item
 * @returns {Buffer}
 */
function reply(item) {
  const details = { input_tokens_details: { cached_tokens: 0 }, output_tokens_details: { reasoning_tokens: 0 } };
  const usage = { input_tokens: 2000, output_tokens: 100, total_tokens: 2100, ...details };
  const fixed = { id: 'resp_1', object: 'response', created_at: 1, model: 'stand-in', status: 'completed', usage };
  return Buffer.from(
    JSON.stringify({ ...fixed, output: [item], parallel_tool_calls: true, tool_choice: 'auto', tools: [] }),
  );
}

/**
 * @param {string} text
 * @returns {Buffer}
 */
function saying(text) {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return reply({ type: 'message', id: 'msg_1', role: 'assistant', status: 'completed', content });
}

const [yes, no, done] = [saying(`${REASONS}\n[[YES]]`), saying(`${REASONS}\n[[NO]]`), saying('Done.')];
const calls = Array.from({ length: TOOL_TURNS }, (_, turn) =>
  reply({
    type: 'function_call',
    id: `fc_${turn}`,
    call_id: `call_${turn}`,
    name: 'increment_counter',
    arguments: '{"count":1}',
  }),
);
const cubeMove = reply({
  type: 'function_call',
  id: 'fc',
  call_id: 'call',
  name: 'apply_move',
  arguments: '{"move":"R"}',
});
const models = Buffer.from(JSON.stringify({ object: 'list', data: [{ id: 'stand-in', object: 'model' }] }));

/**
 * @param {Buffer} body
 * @returns {Buffer}
 */
function choose(body) {
  if (body.includes('EVALUATION QUESTION:')) return body.includes('under fifty words') ? no : yes;
  if (body.includes('apply_move')) return cubeMove;
  if (!body.includes('increment_counter')) return saying(`Answer ${answers++}. ${ANSWER}`);
  return calls[body.toString().split('function_call_output').length - 1] ?? done;
}

const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  /** @type {Buffer[]} */
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const body = request.method === 'GET' ? models : choose(Buffer.concat(chunks));
    /** @returns {void} */
    const send = () =>
      void response.writeHead(200, { 'content-type': 'application/json', 'content-length': body.length }).end(body);
    if (latency > 0 && body !== models) setTimeout(send, latency);
    else send();
  });
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 65_535 }, () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  console.log(JSON.stringify({ url: `http://127.0.0.1:${port}/v1` }));
});
