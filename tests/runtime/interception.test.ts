import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assistantMessage, reasoningItem, responseOf } from '../../src/contract/items.ts';
import { toMessages } from '../../src/models/dialects/chat/messages.ts';
import { toAnthropicMessage } from '../../src/models/dialects/messages/reply.ts';
import { Advantages } from '../../src/rewards/advantages.ts';
import { DIALECTS } from '../../src/runtime/interception/dialects.ts';
import { Threads } from '../../src/runtime/interception/threads.ts';
import { groupsOf } from '../../src/trainers/atropos/groups.ts';
import { modelOn } from '../helpers/models.ts';

const user = (content) => ({ role: 'user', content });
const TOOLS = [{ type: 'function', name: 'bash' }];

function replyOf(turn, { thought = '', text = '', command = 'ls' } = {}) {
  const call = {
    type: 'function_call',
    call_id: `c${turn}`,
    name: 'bash',
    arguments: `{ "command" : ${JSON.stringify(command)} }`,
  };
  const ids = { prompt_token_ids: [turn], generation_token_ids: [turn], generation_log_probs: [-1] };
  return responseOf('m', [
    ...(thought ? [reasoningItem(thought)] : []),
    ...(text ? [assistantMessage(text)] : []),
    { ...call, ...ids },
  ]);
}
const resultOf = (turn) => ({ type: 'function_call_output', call_id: `c${turn}`, output: `out ${turn}` });
const respelt = ({ output }) =>
  output.flatMap((item) => {
    if (item.type === 'reasoning') return [];
    if (item.type === 'message') return [{ role: 'assistant', content: item.content[0].text.trim() }];
    return [
      {
        type: item.type,
        call_id: item.call_id,
        name: item.name,
        arguments: JSON.stringify(JSON.parse(item.arguments)),
      },
    ];
  });

/** How each dialect's clients send a history back. */
const BODIES = {
  '/v1/responses': (replies) => ({
    input: [user('Go'), ...replies.flatMap((reply, turn) => [...respelt(reply), resultOf(turn)])],
  }),
  '/v1/chat/completions': (replies) => ({
    messages: toMessages(BODIES['/v1/responses'](replies).input, null, { thinking: [] }),
  }),
  '/v1/messages': (replies) => ({
    messages: [
      user(replies.length > 0 ? 'Go' : [{ type: 'text', text: 'Go', cache_control: { type: 'ephemeral' } }]),
      ...replies.flatMap((reply, turn) => [
        { role: 'assistant', content: toAnthropicMessage(reply, 'm').content },
        user([{ type: 'tool_result', tool_use_id: `c${turn}`, content: `out ${turn}` }]),
      ]),
    ],
  }),
};

test.each(Object.keys(BODIES))('a history that comes back respelt on %s is given its stored turns', (route) => {
  const turns = fc.array(fc.record({ thought: fc.string(), text: fc.string(), command: fc.string() }), {
    minLength: 1,
    maxLength: 5,
  });
  const property = fc.property(turns, (said) => {
    const [threads, replies] = [new Threads(), said.map((each, turn) => replyOf(turn, each))];
    for (const [turn, reply] of replies.entries()) {
      const { asked } = DIALECTS.get(route)(BODIES[route](replies.slice(0, turn)));
      const { input, record } = threads.place(asked);
      expect(input.slice(1)).toEqual(replies.slice(0, turn).flatMap(({ output }, at) => [...output, resultOf(at)]));
      record({ input }, reply);
    }
    expect(threads.all.map(({ steps }) => steps.length)).toEqual([replies.length]);
  });
  fc.assert(property, { seed: 16, numRuns: 40 });
});

function asking(threads) {
  return (input, reply, tools = TOOLS) => {
    const placed = threads.place({ input, tools });
    placed.record({ input: placed.input, tools }, reply);
    return placed.input.filter((item) => item.generation_token_ids).length;
  };
}

test('a rewritten history is a new conversation, with ids only as far as it is unchanged', () => {
  const threads = new Threads();
  const [ask, first, second] = [asking(threads), replyOf(0), replyOf(1)];
  const start = [user('Go'), ...respelt(first)];
  ask([user('Go')], first);
  expect(ask([...start, resultOf(0)], second)).toBe(1);
  expect(ask([...start, { ...resultOf(0), output: '[pruned]' }, ...second.output, resultOf(1)], replyOf(2))).toBe(1);
  expect(ask([...start, resultOf(0), ...respelt(second), resultOf(1)], replyOf(3), [])).toBe(0);
  expect(threads.all.map(({ steps }) => steps.length)).toEqual([2, 1, 1]);
});

test('the main conversation is neither a title nor a subagent, and goes on after a summary', () => {
  const threads = new Threads();
  const ask = asking(threads);
  ask([user('A title for: Go')], replyOf(0), []);
  ask([user('Go')], replyOf(1));
  ask([user('Look around')], replyOf(2), [{ type: 'function', name: 'read' }]);
  expect(threads.main('Go')).toBe(threads.all[1]);
  ask([user('So far: little')], replyOf(3));
  expect(threads.main('Go')).toBe(threads.all[3]);
});

test("a harness's further conversations share their episode's advantage and its place in a group", () => {
  const trace = (episode_id, conversation, reward) => ({
    ...{ id: `${episode_id}/${conversation}`, ok: true, reward },
    ...{ agent: { name: 'policy', trainable: true }, info: { episode_id, conversation } },
  });
  const traces = [[trace('a', 'main', 1), trace('a', 'side', 1), trace('a', 'earlier', 1)], [trace('b', 'main', 0)]];
  const advantages = new Advantages().of(traces.map((own) => ({ ok: true, traces: own })));
  expect(Object.fromEntries(advantages)).toEqual({ 'a/main': 0.5, 'a/side': 0.5, 'a/earlier': 0.5, 'b/main': -0.5 });
  const groups = groupsOf(
    traces.flat().map((own) => ({ trace: own, reward: own.reward })),
    2,
  );
  expect(groups.map((members) => members.map(({ reward }) => reward))).toEqual(Array(3).fill([1, 0]));
});

test("Codex's namespaces and free-form tools reach a Chat endpoint as functions, and come back as they were", async () => {
  const calls = [
    { name: 'files__read', arguments: { path: 'a' } },
    { name: 'apply_patch', arguments: { input: '*** Begin' } },
  ];
  const { ask, requests } = await modelOn({ tool_calls: calls }, {}, 'openai_model', { api: 'chat' });
  const tools = [
    { type: 'namespace', name: 'files', tools: [{ type: 'function', name: 'read', parameters: {} }] },
    { type: 'custom', name: 'apply_patch', format: { type: 'grammar', definition: 'start: "x"' } },
  ];
  const params = { tools, include: ['reasoning.encrypted_content'] };
  const { output } = await ask(params);
  expect(output).toMatchObject([
    { type: 'function_call', namespace: 'files', name: 'read' },
    { type: 'custom_tool_call', name: 'apply_patch', input: '*** Begin' },
  ]);
  await ask({
    ...params,
    input: [user('hi'), ...output, { type: 'custom_tool_call_output', call_id: output[1].call_id, output: 'ok' }],
  });
  const { body, text } = requests.at(-1);
  expect(body.tools.map((tool) => tool.function.name)).toEqual(['files__read', 'apply_patch']);
  expect(text).toBe('hi\nfiles__read({"path":"a"})\napply_patch({"input":"*** Begin"})\nok');
});
