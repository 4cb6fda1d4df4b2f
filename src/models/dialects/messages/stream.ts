/** Anthropic's Messages API as a stream. */
import type { ContentPart, Fields } from '../../../contract/wire.ts';
import { namedFrame, type StreamFormat } from '../events.ts';
import { type AnthropicMessage, toAnthropicError } from './reply.ts';

/** A block as it opens, and the delta that completes it. */
function halvesOf(block: ContentPart): [Fields, Fields] {
  if (block.type === 'tool_use') {
    return [
      { ...block, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(block.input) },
    ];
  }
  return [
    { ...block, [block.type]: '' },
    { type: `${block.type}_delta`, [block.type]: block[block.type] },
  ];
}

function eventsOf(whole: AnthropicMessage): Fields[] {
  const { content, stop_reason, usage } = whole;
  const begun = { ...whole, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } };
  return [
    { type: 'message_start', message: begun },
    ...content.map(halvesOf).flatMap(([content_block, delta], index) => [
      { type: 'content_block_start', index, content_block },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage },
    { type: 'message_stop' },
  ];
}

export const MESSAGES_STREAM: StreamFormat<AnthropicMessage> = {
  keepAlive: namedFrame({ type: 'ping' }),
  frames: (whole) => eventsOf(whole).map(namedFrame),
  failure: (failure) => namedFrame(toAnthropicError(failure, failure.status ?? 500)),
};
