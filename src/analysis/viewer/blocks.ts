/** Items of a conversation as plain text. They come from any program, so nothing here takes their shape on trust. */

import { isObject, stringifyJson } from '../../contract/json.ts';
import { splitThinking } from '../../contract/thinking.ts';
import type { Fields } from '../../contract/wire.ts';
import { asName, fieldAt, inputIn, objectsIn } from '../fields.ts';
import type { Block } from './api.ts';

type Draft = Omit<Block, 'given' | 'turn'>;

/** A string as it is, and anything else as JSON. */
export const shown = (value: unknown): string =>
  typeof value === 'string' ? value : value === undefined || value === null ? '' : stringifyJson(value, 2);

/** A part without text, such as an image, is only named: its address is never fetched. */
function contentOf(content: unknown): string {
  if (!Array.isArray(content)) return shown(content);
  const partOf = (part: unknown): string =>
    isObject(part) ? shown(part.text ?? part.refusal ?? `[${asName(part.type) ?? 'part'}]`) : shown(part);
  return content.map(partOf).join('\n');
}

const callOf = ({ name, arguments: given }: Fields): Draft => ({
  kind: 'call',
  name: asName(name) ?? 'tool',
  text: shown(given),
});

function messageOf(item: Fields): Draft[] {
  const name = asName(item.role) ?? 'message';
  const text = contentOf(item.content);
  if (name === 'tool') return [{ kind: 'result', name: asName(item.name) ?? '', text }];
  if (name !== 'assistant') return [{ kind: 'message', name, text }];
  const { thinking, answer } = splitThinking(text);
  const thoughts = [shown(item.reasoning_content), thinking].filter(Boolean);
  const calls = objectsIn(item.tool_calls).map((call) => callOf(isObject(call.function) ? call.function : call));
  return [
    ...thoughts.map((thought): Draft => ({ kind: 'thinking', name, text: thought })),
    ...(answer.trim() || calls.length === 0 ? [{ kind: 'message', name, text: answer.trim() } as const] : []),
    ...calls,
  ];
}

function draftsOf(item: unknown): Draft[] {
  // Some of NeMo Gym's agents store a list of items for each step.
  if (Array.isArray(item)) return item.flatMap(draftsOf);
  if (!isObject(item)) return [{ kind: 'other', name: 'item', text: shown(item) }];
  switch (item.type ?? 'message') {
    case 'message':
      return messageOf(item);
    case 'reasoning': {
      const text = contentOf(item.content) || contentOf(item.summary) || (item.encrypted_content ? '[encrypted]' : '');
      return [{ kind: 'thinking', name: 'assistant', text }];
    }
    case 'function_call':
      return [callOf(item)];
    case 'function_call_output':
      return [{ kind: 'result', name: '', text: contentOf(item.output) }];
    default:
      return [{ kind: 'other', name: asName(item.type) ?? 'item', text: shown(item) }];
  }
}

const itemsOf = (value: unknown, role: string): readonly unknown[] =>
  Array.isArray(value) ? value : typeof value === 'string' ? [{ role, content: value }] : [];

export function promptBlocks(row: Fields): Block[] {
  const instructions = itemsOf(fieldAt(row, 'responses_create_params.instructions'), 'system');
  return [...instructions, ...itemsOf(inputIn(row), 'user')]
    .flatMap(draftsOf)
    .map((draft) => ({ ...draft, given: true }));
}

/** The items after the prompt. */
export const outputOf = ({ response }: Fields): readonly unknown[] =>
  itemsOf(isObject(response) ? response.output : response, 'assistant');

export const replyBlocks = (items: readonly unknown[], turnAt?: (index: number) => number | undefined): Block[] =>
  items.flatMap((item, index) => draftsOf(item).map((draft) => ({ ...draft, given: false, turn: turnAt?.(index) })));
