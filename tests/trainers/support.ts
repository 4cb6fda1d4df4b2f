import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { folder } from '../helpers/harness.ts';

export const CHATML = `{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}`;

/** The folder of a tokenizer with a token for each byte, and one for two newlines. */
export function tinyTokenizer(chat_template = CHATML) {
  let extra = 256;
  const printable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  const letters = Array.from({ length: 256 }, (_, byte) => String.fromCodePoint(printable(byte) ? byte : extra++));
  const vocab = Object.fromEntries([...letters, 'ĊĊ'].map((letter, id) => [letter, id]));
  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, use_regex: false };
  const added_tokens = ['<|im_start|>', '<|im_end|>'].map((content, at) => ({ id: 257 + at, content, special: true }));
  const model = { type: 'BPE', vocab, merges: ['Ċ Ċ'] };
  const parts = { normalizer: null, post_processor: null, pre_tokenizer: byteLevel, decoder: byteLevel };
  return folder({
    'tokenizer.json': JSON.stringify({ added_tokens, model, ...parts }),
    'tokenizer_config.json': JSON.stringify({ chat_template }),
  }).path();
}

/** A JSON server on loopback. `answer` gives the body, or `[status, body]`. */
export async function jsonServer(answer) {
  const server = createServer(async (request, response) => {
    const sent = await text(request);
    const reply = answer(request.url, sent ? JSON.parse(sent) : undefined, request);
    const [status, body] = Array.isArray(reply) ? reply : [200, reply];
    response.writeHead(status).end(JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A stand-in for the trajectory API. The test plays the trainer, by changing `state`. */
export async function trajectoryApi(settings = {}) {
  const state = { started: true, batch_size: 4, max_token_len: 100_000, step: 0, queue: [], envs: [], early: 0 };
  Object.assign(state, settings);
  state.url = await jsonServer((route, body) => {
    const { started, batch_size, max_token_len, step, queue, envs, checkpoint_dir = '' } = state;
    if (route === '/info') return started ? { batch_size, max_token_len } : { batch_size: -1, max_token_len: -1 };
    if (route === '/wandb_info') return { group: 'g', project: 'p' };
    if (route === '/status-env')
      return envs[body.env_id] ? { current_step: step, queue_size: queue.length } : [500, {}];
    if (route === '/register-env') {
      const named = { env_id: envs.push(body) - 1, wandb_name: `${body.desired_name}_0` };
      return { status: 'success', ...named, starting_step: step, checkpoint_dir, checkpoint_interval: 2 };
    }
    if (route === '/scored_data' && started) queue.push(body);
    else if (route === '/scored_data') state.early++;
    else state.disconnected = true;
    return { status: 'received' };
  });
  return state;
}

export const SUMS = [{ question: 'What is 2 + 2?', expected_answer: '4' }];

/** Right and wrong in turn, so that no group has equal scores. */
export const halfRight = (_request, count) => `It is \\boxed{${count % 2 ? 4 : 5}}`;

/** A different move each time. */
export const anyMove = (_request, count) =>
  `Hm${'m'.repeat(count % 5)}.<tool_call>{"name":"apply_move","arguments":{"move":"${'URFDLB'[count % 6]}"}}</tool_call>`;

/** The text of the trained tokens, when they came from the mock, whose ids are code points. */
export const trainedText = (mask) => String.fromCodePoint(...mask.filter((id) => id !== -100));
