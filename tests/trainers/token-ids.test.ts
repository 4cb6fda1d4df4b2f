import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assistantMessage, responseOf } from '../../src/contract/items.ts';
import { compacted, expanded } from '../../src/runs/store/compact.ts';
import { jsonBytes } from '../../src/support/json-bytes.ts';
import { TokenRun } from '../../src/support/token-run.ts';
import { ChatTokenizer } from '../../src/trainers/tokenizer.ts';
import { cli } from '../helpers/cli.ts';
import { agentBlock, folder, mock } from '../helpers/harness.ts';
import { jsonServer, tinyTokenizer } from './support.ts';

const ids = fc.array(fc.nat(200_000), { maxLength: 5 });
const turns = fc.array(fc.record({ added: ids, sampled: ids, breaks: fc.nat(4) }), { minLength: 1, maxLength: 8 });

function itemsOf(steps) {
  let history = [];
  return steps.map(({ added, sampled, breaks }) => {
    const prompt_token_ids = [...(breaks === 0 ? [7] : history), ...added];
    history = [...prompt_token_ids, ...sampled];
    return {
      ...assistantMessage('a'),
      prompt_token_ids,
      generation_token_ids: sampled,
      generation_log_probs: sampled.map(() => -1),
    };
  });
}

test('ids that are held once, or stored compactly, read and print as they came, also where a prefix breaks', () => {
  const property = fc.property(turns, (steps) => {
    const [run, items] = [new TokenRun(), itemsOf(steps)];
    const output = items.flatMap((item) => run.hold(responseOf('m', [item])).held.output);
    expect(output).toEqual(items);
    expect(JSON.parse(String(jsonBytes(output.toReversed())))).toEqual(items.toReversed());
    const stored = JSON.parse(String(jsonBytes(compacted({ response: { output } }))));
    expect(expanded(stored.response).output).toEqual(items);
  });
  fc.assert(property, { seed: 19, numRuns: 200 });
});

const TURNS = 6;
const ROW = { prompt: 'Count.', initial_count: 0, expected_count: TURNS };
const counter = { counter: { resources_servers: { example_session_state_mgmt: {} } }, agent: agentBlock('counter') };

async function counting(keys = {}) {
  const model = await mock(({ turn }) =>
    turn > TURNS ? 'Done.' : { tool_calls: [{ name: 'increment_counter', arguments: { count: 1 } }] },
  );
  const vllm_model = { base_url: model.url, model: 'mock', return_token_id_information: true, ...keys };
  const files = folder({
    'tasks.jsonl': [ROW],
    'config.yaml': { ...counter, policy_model: { responses_api_models: { vllm_model } } },
  });
  const run = async (line) => expect(await cli(line.split(' '), { cwd: files.path() })).toMatchObject({ code: 0 });
  return { model, files, run };
}
const turnsIn = ({ response }) => response.output.filter((item) => item.generation_token_ids);
const idsOf = ({ prompt_token_ids, generation_token_ids, generation_log_probs }) => [
  prompt_token_ids,
  generation_token_ids,
  generation_log_probs,
];

test.each([{}, { runtime: 'process' }])(
  'the engine gets the last turn as its prefix, and a trainer every turn (%j)',
  async (keys) => {
    const { model, files, run } = await counting(keys);
    await run('run config.yaml -i tasks.jsonl -o whole.jsonl');
    const stored = turnsIn(files.rows('whole.jsonl')[0]).map(idsOf);
    const sent = model.requests.map(({ body }) =>
      body.messages.filter((message) => message.prompt_token_ids).map(idsOf),
    );
    expect(sent).toEqual([[], ...stored.slice(0, -1).map((turn) => [turn])]);

    await run(
      'atropos process config.yaml -i tasks.jsonl --env.group_size 1 --env.total_steps 1 --env.data_path_to_save_groups g.jsonl',
    );
    const tokens = stored.at(-1).slice(0, 2).flat();
    const [masks, logprobs] = [tokens.map(() => -100), tokens.map(() => 1)];
    for (const [prompt, sampled, own] of stored) {
      masks.splice(prompt.length, sampled.length, ...sampled);
      logprobs.splice(prompt.length, own.length, ...own);
    }
    expect(files.rows('g.jsonl')).toMatchObject([{ tokens: [tokens], masks: [masks], inference_logprobs: [logprobs] }]);
  },
);

test('under --compact only the last turn has prompt ids, and every reader opens the row', async () => {
  const { files, run } = await counting();
  await run('run config.yaml -i tasks.jsonl -o whole.jsonl');
  await run('run config.yaml -i tasks.jsonl -o lean.jsonl --compact');
  expect(turnsIn(files.rows('lean.jsonl')[0]).map((item) => 'prompt_token_ids' in item)).toEqual([
    ...Array(TURNS).fill(false),
    true,
  ]);
  await run('run config.yaml -i tasks.jsonl -o lean.jsonl --compact --resume');
  await run('report lean.jsonl');
  await run('reverify config.yaml -i lean.jsonl -o again.jsonl');
  const [again, whole] = ['again.jsonl', 'whole.jsonl'].map((name) => turnsIn(files.rows(name)[0]).map(idsOf));
  expect(again).toEqual(whole);
});

test('an engine that has only /generate is found, and gets its own ids back', async () => {
  const path = tinyTokenizer();
  const tokenizer = await ChatTokenizer.load(path);
  const call = '<tool_call>{"name": "increment_counter", "arguments": {"count":  6}}</tool_call>';
  const said = [`<think>${call}</think>${call}`, 'Done.\n\n'];
  const bodies = [];
  const url = await jsonServer((route, body) => {
    if (!body) return route === '/generate' ? [405, {}] : [404, {}];
    const text = said[bodies.push(body) - 1];
    // A token a character, which is not how the text would be tokenised again.
    const sampled = [...[...text].flatMap((letter) => tokenizer.encode(letter)), ...tokenizer.encode('<|im_end|>')];
    return {
      text: [text],
      finish_reasons: ['stop'],
      token_ids: [sampled],
      logprobs: [sampled.map((id) => [{ [id]: -0.5 }])],
    };
  });
  const files = folder({ 'tasks.jsonl': [ROW], 'config.yaml': counter });
  const engine = `--openai.server_type vllm --openai.base_url ${url}/v1 --openai.model_name m --env.tokenizer_name ${path}`;
  const flags = `-i tasks.jsonl ${engine} --env.group_size 1 --env.total_steps 1 --env.data_path_to_save_groups g.jsonl`;
  expect(await cli(`atropos process config.yaml ${flags}`.split(' '), { cwd: files.path() })).toMatchObject({
    code: 0,
  });
  const [{ tokens, masks, scores, inference_logprobs }] = files.rows('g.jsonl');
  const trained = masks[0].filter((id) => id !== -100);
  expect([scores, tokenizer.decode(trained)]).toEqual([[1], said.map((text) => `${text}<|im_end|>`).join('')]);
  expect(inference_logprobs[0].filter((value) => value === -0.5)).toHaveLength(said.join('').length + 2);
  expect(tokenizer.decode(tokens[0])).toMatch(
    /<\/tool_call><\|im_end\|>\n<\|im_start\|>tool\n.*<\|im_end\|>\n<\|im_start\|>assistant\nDone/,
  );
  expect(bodies[1]).toEqual({
    prompt: { prompt_token_ids: tokens[0].slice(0, -8) },
    max_tokens: 2048,
    n: 1,
    logprobs: 0,
  });
});
