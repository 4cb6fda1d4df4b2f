import { expect, test } from 'vitest';
import { toItems, toMessages } from '../../src/models/dialects/chat/messages.ts';
import { fromMessagesRequest } from '../../src/models/dialects/messages/request.ts';

const url = 'data:image/png;base64,AAAA';
const image = { type: 'input_image', image_url: url, detail: 'auto' };
const chatImage = { type: 'image_url', image_url: { url, detail: 'auto' } };
const call = (call_id) => ({ type: 'function_call', call_id, name: 'look', arguments: '{}' });
const result = (call_id, output) => ({ type: 'function_call_output', call_id, output });
const asChat = (items) => toMessages(items, undefined, { thinking: [] });

test("on Chat, a tool's images follow the turn's last result", () => {
  const items = [
    call('a'),
    call('b'),
    result('a', [{ type: 'input_text', text: 'a cat' }, image]),
    result('b', [image]),
  ];
  const heading = (id) => ({ type: 'text', text: `Attached to the result of the tool call ${id}:` });
  expect(asChat(items).slice(1)).toEqual([
    { role: 'tool', tool_call_id: 'a', content: 'a cat' },
    { role: 'tool', tool_call_id: 'b', content: 'The result is attached below.' },
    { role: 'user', content: [heading('a'), chatImage, heading('b'), chatImage] },
  ]);
});

test('an image that Chat cannot carry is refused', () => {
  expect(() => asChat([call('a'), result('a', [{ type: 'input_image', file_id: 'f' }])])).toThrow(
    'needs the Responses',
  );
});

test("an image in a tool's result comes from Chat and from Messages", () => {
  expect(toItems([{ role: 'tool', tool_call_id: 'a', content: [chatImage] }])).toEqual([result('a', [image])]);
  const block = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } };
  const messages = [{ role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: [block] }] }];
  expect(fromMessagesRequest({ messages }).input).toEqual([result('a', [image])]);
});
