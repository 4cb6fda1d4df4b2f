// A real llama-server as the policy. The model is too small to judge, so a scripted judge does.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { answerOf } from '../../src/contract/items.ts';
import { folder, mock, modelBlock, modelRef, newCall, ng, runtimeOf } from '../helpers/harness.ts';
import { afterCall } from '../helpers/models.ts';
import { startLlama } from './support/llama.ts';

let llama;
beforeAll(async () => {
  llama = await startLlama(2048);
});
afterAll(() => llama?.stop());

const served = (impl, keys) => ({ responses_api_models: { [impl]: keys } });
const openai = (api, stream) =>
  served('openai_model', { openai_base_url: llama.url, openai_model: 'small', api, stream });

describe.each([
  ['openai_model on Responses', () => openai('responses')],
  ['openai_model on Chat', () => openai('chat')],
  ['openai_model on Responses, streamed', () => openai('responses', true)],
  ['openai_model on Chat, streamed', () => openai('chat', true)],
  ['vllm_model', () => served('vllm_model', { base_url: llama.url, model: 'small' })],
])('%s', (_, block) => {
  async function collect(flags, files = {}) {
    const judge = await mock('[[YES]]');
    const multichallenge = { resources_servers: { multichallenge: { judge_model_server: modelRef('judge') } } };
    const work = folder({ ...files, 'c.yaml': { policy_model: block(), judge: modelBlock(judge), multichallenge } });
    const result = await ng(['run', 'configs/multichallenge.yaml', 'c.yaml', '-o', 'out.jsonl', ...flags], {
      cwd: work.path(),
    });
    return { ...result, judge, rows: work.rows('out.jsonl'), failures: work.rows('out_failures.jsonl') };
  }

  test('answers the example tasks, and the judge sees the answers', async () => {
    const flags = ['-i', 'dataset:example', '--limit', '2', '--temperature', '0', '--max-output-tokens', '12'];
    const { code, stderr, rows, judge } = await collect(flags);
    expect([code, rows.length], stderr).toEqual([0, 2]);
    for (const { response } of rows) {
      expect(answerOf(response)).not.toBe('');
      expect(response.usage.input_tokens).toBeGreaterThan(20);
      expect(judge.requests.some(({ text }) => text.includes(answerOf(response)))).toBe(true);
    }
  });

  test('tells a reply that was cut off from one that ended', async () => {
    const model = (await runtimeOf({ policy_model: block() })).link(modelRef());
    const ask = (input, max_output_tokens) => model.respond({ input, max_output_tokens, temperature: 0 }, newCall());
    expect((await ask('Write a long story.', 8)).incomplete_details).toEqual({ reason: 'max_output_tokens' });
    expect((await ask('What is the capital of France?', 200)).incomplete_details ?? null).toBeNull();
  });

  test("goes on after the policy's broken tool arguments", async () => {
    const model = (await runtimeOf({ policy_model: block() })).link(modelRef());
    const input = afterCall([{ type: 'function_call', call_id: 'c', name: 'f', arguments: '{"a":' }]);
    expect((await model.respond({ input, max_output_tokens: 4 }, newCall())).usage.output_tokens).toBeGreaterThan(0);
  });

  test('a prompt beyond the context is a failure, and no score', async () => {
    const row = { prompt: 'one two three '.repeat(1500), rubric: [{ question: 'Is it kind?' }] };
    const { code, rows, failures } = await collect(['-i', 'long.jsonl'], { 'long.jsonl': [row] });
    expect([code, rows]).toEqual([3, []]);
    expect(failures).toMatchObject([{ failure_kind: 'context_overflow' }]);
  });
});

test('doctor describes it', async () => {
  const { code, stdout } = await ng(['doctor', '--model-url', llama.url, '--json']);
  expect(code, stdout).toBe(0);
  expect(
    Object.fromEntries(JSON.parse(stdout).servers[0].checks.map(({ name, status }) => [name, status])),
  ).toMatchObject({
    provider: 'ok',
    model: 'ok',
    Responses: 'ok',
    Chat: 'ok',
    'limit field': 'ok',
    'truncation (Responses)': 'no',
    'truncation (Chat)': 'ok',
    'tool calls': 'warn',
    streaming: 'ok',
    logprobs: 'ok',
    'token ids': 'no',
  });
});
