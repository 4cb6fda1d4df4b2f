// Every value in a generated conversation is a mark that names its field. After a conversion, each mark must be in
// the result, or its field in a warning or a refusal.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { responseOf } from '../../src/contract/items.ts';
import { Misshapen } from '../../src/contract/misshapen.ts';
import { toItems, toMessages } from '../../src/models/dialects/chat/messages.ts';
import { fromChatCompletion, toChatCompletion } from '../../src/models/dialects/chat/reply.ts';
import { toChatParams, toResponseParams } from '../../src/models/dialects/chat/request.ts';
import { toAnthropicMessage } from '../../src/models/dialects/messages/reply.ts';
import { fromMessagesRequest } from '../../src/models/dialects/messages/request.ts';
import { toResponsesRequest } from '../../src/models/dialects/responses/request.ts';

const RUNS = { seed: 20_260_214, numRuns: Number(process.env.NG_PROPERTY_RUNS ?? 300) };
const FIELDS = { thinking: ['reasoning_content'] };

const mark = (field) => fc.nat().map((id) => `«${field}#${id}»`);
const is = fc.constant;
const some = (item, maxLength = 3) => fc.array(item, { minLength: 1, maxLength });
/** Mostly the common cases, so that few conversations are refused. */
const mostly = (common, rare) =>
  fc.oneof({ arbitrary: fc.oneof(...common), weight: 30 }, ...rare.map((arbitrary) => ({ arbitrary, weight: 1 })));
const object = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });
const marks = (...fields) => Object.fromEntries(fields.map((field) => [field, mark(field)]));
const typed = (type, required = {}, optional = {}) => object({ type: is(type), ...required }, optional);
const rarely = (value) => mostly([is(undefined)], [value]);
const schema = object({ type: is('object'), description: mark('description') });
const args = mark('arguments').map((value) => JSON.stringify({ value }));
const text = mark('content');

const RESPONSES = (() => {
  const part = mostly(
    [
      typed('input_text', { text }, marks('novelty')),
      typed('input_image', marks('image_url', 'detail'), marks('novelty')),
      typed('input_file', marks('file_data'), marks('filename')),
    ],
    [typed('input_image', { file_id: mark('image') })],
  );
  const said = fc.oneof(
    typed('output_text', { text }, { annotations: some(mark('annotations')) }),
    typed('refusal', { refusal: text }),
  );
  const own = mostly(
    [
      typed(
        'reasoning',
        { summary: some(typed('summary_text', { text: mark('thinking') })) },
        marks('encrypted_content'),
      ),
      typed('reasoning', {
        summary: some(typed('summary_text', { text: mark('summary') })),
        content: some(typed('reasoning_text', { text: mark('thinking') })),
      }),
      typed('message', { role: is('assistant'), content: some(said) }, marks('phase')),
      typed('function_call', { ...marks('call_id', 'name'), arguments: args }, marks('namespace')),
    ],
    [typed('web_search_call', { action: mark('web_search_call') })],
  );
  const item = fc.oneof(
    own,
    object({ role: is('user'), content: fc.oneof(text, some(part)) }, marks('name')),
    object({ role: fc.constantFrom('system', 'developer'), content: mostly([text], [some(part)]) }),
    typed('function_call_output', { call_id: mark('call_id'), output: fc.oneof(text, some(part)) }),
  );
  const tool = mostly(
    [typed('function', marks('name'), { ...marks('description', 'strict'), parameters: schema })],
    [typed('web_search')],
  );
  const request = object(
    { input: some(item, 6) },
    {
      ...marks('instructions', 'temperature', 'top_p', 'max_output_tokens', 'user', 'prompt_cache_key', 'novelty'),
      previous_response_id: rarely(mark('previous_response_id')),
      reasoning: object({}, marks('effort', 'summary')),
      text: object(
        {},
        { verbosity: mark('verbosity'), format: typed('json_schema', { name: mark('name'), schema }, marks('strict')) },
      ),
      tools: some(tool),
      tool_choice: typed('function', { name: mark('tool_choice') }),
    },
  );
  return { request, reply: some(own, 4).map((output) => responseOf('m', output)) };
})();

const CHAT = (() => {
  const part = fc.oneof(
    typed('text', { text }, marks('cache_control')),
    typed('image_url', { image_url: object(marks('url'), marks('detail')) }, marks('cache_control')),
    typed('file', { file: object(marks('file_data')) }, marks('cache_control')),
    typed('input_audio', { input_audio: object(marks('data')) }),
  );
  const call = typed(
    'function',
    { id: mark('id'), function: object({ name: mark('name'), arguments: args }) },
    marks('extra_content'),
  );
  const own = object(
    { role: is('assistant') },
    {
      content: fc.oneof(text, some(typed('text', { text }))),
      tool_calls: some(call),
      ...marks('refusal', 'reasoning_content', 'reasoning', 'name', 'audio', 'novelty'),
    },
  );
  const message = fc.oneof(
    own,
    object(
      { role: fc.constantFrom('system', 'developer', 'user'), content: fc.oneof(text, some(part)) },
      marks('name'),
    ),
    object({ role: is('tool'), tool_call_id: mark('tool_call_id'), content: fc.oneof(text, some(part)) }),
  );
  const request = object(
    { messages: some(message, 6) },
    {
      ...marks(
        'temperature',
        'top_p',
        'max_tokens',
        'reasoning_effort',
        'verbosity',
        'seed',
        'top_k',
        'user',
        'novelty',
      ),
      stop: rarely(mark('stop')),
      response_format: typed('json_schema', { json_schema: object({ name: mark('name'), schema }, marks('strict')) }),
      tools: some(
        typed(
          'function',
          { function: object(marks('name'), { ...marks('description', 'strict'), parameters: schema }) },
          marks('cache_control'),
        ),
      ),
      tool_choice: typed('function', { function: object({ name: mark('tool_choice') }) }),
    },
  );
  return { request, reply: own.map((each) => ({ model: 'm', choices: [{ message: each, finish_reason: 'stop' }] })) };
})();

const MESSAGES = (() => {
  const words = typed('text', { text }, marks('cache_control', 'citations'));
  const part = mostly(
    [
      words,
      typed('image', { source: fc.oneof(typed('base64', marks('media_type', 'data')), typed('url', marks('url'))) }),
    ],
    [typed('document', { source: mark('document') })],
  );
  const result = typed('tool_result', marks('tool_use_id'), {
    content: fc.oneof(text, some(part)),
    is_error: mark('is_error'),
  });
  const own = fc.oneof(
    words,
    typed('thinking', marks('thinking', 'signature')),
    typed('redacted_thinking', { data: mark('redacted_thinking') }),
    typed('tool_use', { ...marks('id', 'name'), input: args.map((each) => JSON.parse(each)) }),
  );
  const message = fc.oneof(
    object({ role: is('user'), content: fc.oneof(text, some(fc.oneof(part, result))) }, marks('novelty')),
    object({ role: is('assistant'), content: fc.oneof(text, some(own)) }),
  );
  return object(
    { messages: some(message, 6) },
    {
      ...marks('temperature', 'top_p', 'top_k', 'service_tier', 'novelty'),
      system: fc.oneof(text, some(words)),
      stop_sequences: some(mark('stop_sequences')),
      metadata: object({ user_id: mark('metadata') }),
      thinking: typed('enabled', marks('budget_tokens'), marks('display')),
      output_config: object({}, { effort: mark('effort'), format: typed('json_schema', { schema }) }),
      tools: some(
        object({ name: mark('name'), input_schema: schema }, marks('description', 'strict', 'cache_control')),
      ),
      tool_choice: typed('tool', { name: mark('tool_choice') }),
    },
  );
})();

const toChat = (style) => (params, warn) => toChatParams(params, { ...style, warn });
const toWire = (params, warn) => toResponsesRequest(params, { warn });
const fromChat = (completion, warn) => fromChatCompletion(completion, { input: [] }, true, warn);
const toMessage = (response, warn) => toAnthropicMessage(response, 'm', warn);

describe('nothing is lost without a word', () => {
  test.each([
    ['a request from Responses to Chat', RESPONSES.request, [toChat(FIELDS)]],
    ['the same with think tags', RESPONSES.request, [toChat({ thinking: 'tags' })]],
    ['the same with no thinking', RESPONSES.request, [toChat({ thinking: [] })]],
    ['and back', RESPONSES.request, [toChat(FIELDS), toResponseParams]],
    ['a request from Chat to Responses', CHAT.request, [toResponseParams, toWire]],
    ['a request from Messages to Responses', MESSAGES, [fromMessagesRequest, toWire]],
    ['a request from Messages to Chat', MESSAGES, [fromMessagesRequest, toChat(FIELDS)]],
    ['a reply from Chat to Responses and back', CHAT.reply, [fromChat, toChatCompletion]],
    ['a reply from Responses to Chat and back', RESPONSES.reply, [toChatCompletion, fromChat]],
    ['a reply from Responses to Messages', RESPONSES.reply, [toMessage]],
    ['a reply from Chat to Messages', CHAT.reply, [fromChat, toMessage]],
  ])('in %s', (_name, sources, steps) => {
    let refused = 0;
    const check = (source) => {
      const warned = [];
      let result = source;
      try {
        for (const step of steps) result = step(result, (what) => warned.push(what));
      } catch (error) {
        if (error.kind !== 'provider_refused' && !(error instanceof Misshapen)) throw error;
        refused++;
        return;
      }
      const kept = JSON.stringify(result);
      const isLost = ([whole, field]) => !kept.includes(whole) && !warned.some((what) => what.includes(field));
      expect([...JSON.stringify(source).matchAll(/«(\w+)#\d+»/g)].filter(isLost).map(([, field]) => field)).toEqual([]);
    };
    fc.assert(fc.property(sources, check), RUNS);
    expect(refused).toBeLessThan(RUNS.numRuns / 3);
  });
});

describe('what all three can say comes back the same', () => {
  const words = fc
    .string({ unit: 'grapheme', minLength: 1 })
    .filter((each) => each.trim() === each && !each.includes('<'));
  const call = typed('function', { id: mark('id'), function: object({ name: mark('name'), arguments: args }) });
  const turn = object({ role: is('assistant'), content: words }, { reasoning_content: words, tool_calls: some(call) });

  test('from Chat through Responses', () => {
    const image = typed('image_url', { image_url: object(marks('url', 'detail')) });
    const user = object({
      role: is('user'),
      content: fc.oneof(words, some(fc.oneof(typed('text', { text: words }), image))),
    });
    const tool = object({ role: is('tool'), tool_call_id: mark('id'), content: words });
    const conversation = some(fc.tuple(fc.oneof(user, tool), turn), 5).map((pairs) => pairs.flat());
    const check = (messages) => void expect(toMessages(toItems(messages), undefined, FIELDS)).toEqual(messages);
    fc.assert(fc.property(conversation, check), RUNS);
  });

  test('from Chat through Responses and Messages', () => {
    const check = (message) => {
      const { content } = toMessage(fromChat({ model: 'm', choices: [{ message }] }));
      const request = fromMessagesRequest({ messages: [{ role: 'assistant', content }] });
      expect(toChatParams(request, FIELDS).messages).toEqual([message]);
    };
    fc.assert(fc.property(turn, check), RUNS);
  });
});
