/** Items of a conversation as plain text. They come from any program, so nothing here takes their shape on trust. */

import { isObject, stringifyJson } from '../../contract/json.ts';
import { splitThinking } from '../../contract/thinking.ts';
import type { Fields } from '../../contract/wire.ts';
import { parseStructure } from '../../runtime/rows/cell.ts';
import { asName, fieldAt, inputIn, objectsIn } from '../fields.ts';
import type { Block } from './api.ts';

/** `call` is the id that ties a result to its call. */
type Draft = Omit<Block, 'given' | 'turn'> & { readonly call?: unknown };

/** No SVG, which is a document. */
const PICTURE = /^data:image\/(?:png|jpeg|gif|webp);base64,/i;
/** The tools that run a command, ours and the harnesses'. */
const SHELL = /bash|shell|exec|terminal|command/i;

/** A string as it is, and anything else as JSON. */
export const shown = (value: unknown): string =>
  typeof value === 'string' ? value : value === undefined || value === null ? '' : stringifyJson(value, 2);

const imageIn = (part: unknown): string | undefined =>
  isObject(part) ? asName(fieldAt(part, 'image_url.url') ?? part.image_url) : undefined;

/** A part that is neither text nor a picture within the row is only named: its address is never fetched. */
function textOf(part: unknown): string {
  if (!isObject(part)) return shown(part);
  const address = imageIn(part)?.slice(0, 200);
  return shown(
    part.text ?? part.refusal ?? `[${address ? `image, not loaded: ${address}` : (asName(part.type) ?? 'part')}]`,
  );
}

function contentOf(content: unknown): Pick<Block, 'text' | 'images'> {
  if (!Array.isArray(content)) return { text: shown(content) };
  const isPicture = (part: unknown): boolean => PICTURE.test(imageIn(part) ?? '');
  const images = content.filter(isPicture).flatMap((part) => imageIn(part) ?? []);
  const text = content
    .filter((part) => !isPicture(part))
    .map(textOf)
    .join('\n');
  return images.length > 0 ? { text, images } : { text };
}

function objectIn(value: unknown): Fields {
  const parsed = typeof value === 'string' ? parseStructure(value) : value;
  return isObject(parsed) ? parsed : {};
}

function callOf({ name: tool, arguments: given }: Fields, call: unknown): Draft {
  const name = asName(tool) ?? 'tool';
  const { command, cmd, ...others } = SHELL.test(name) ? objectIn(given) : ({} as Fields);
  const text = command ?? cmd;
  if (typeof text !== 'string') return { kind: 'call', name, text: shown(given), call };
  return {
    kind: 'command',
    name: Object.keys(others).length > 0 ? `${name} ${stringifyJson(others)}` : name,
    text,
    call,
  };
}

/** mini-swe-agent wraps what a command wrote in JSON. */
function writtenIn(result: string): string {
  const { returncode, output, ...others } = result.includes('"returncode"') ? objectIn(result) : ({} as Fields);
  if (typeof output !== 'string' || typeof returncode !== 'number' || Object.keys(others).length > 0) return result;
  return returncode === 0 ? output : `${output}[exit status ${returncode}]`;
}

function messageOf(item: Fields): Draft[] {
  const name = asName(item.role) ?? 'message';
  const content = contentOf(item.content);
  if (name === 'tool') return [{ kind: 'result', name: asName(item.name) ?? '', ...content, call: item.tool_call_id }];
  if (name !== 'assistant') return [{ kind: 'message', name, ...content }];
  const { thinking, answer } = splitThinking(content.text);
  const thoughts = [shown(item.reasoning_content), thinking].filter(Boolean);
  const calls = objectsIn(item.tool_calls).map((call) =>
    callOf(isObject(call.function) ? call.function : call, call.id),
  );
  return [
    ...thoughts.map((thought): Draft => ({ kind: 'thinking', name, text: thought })),
    ...(answer.trim() || calls.length === 0
      ? [{ kind: 'message', name, ...content, text: answer.trim() } as const]
      : []),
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
      const text =
        contentOf(item.content).text || contentOf(item.summary).text || (item.encrypted_content ? '[encrypted]' : '');
      return [{ kind: 'thinking', name: 'assistant', text }];
    }
    case 'function_call':
      return [callOf(item, item.call_id)];
    case 'function_call_output':
      return [{ kind: 'result', name: '', ...contentOf(item.output), call: item.call_id }];
    default:
      return [{ kind: 'other', name: asName(item.type) ?? 'item', text: shown(item) }];
  }
}

const itemsOf = (value: unknown, role: string): readonly unknown[] =>
  Array.isArray(value) ? value : typeof value === 'string' ? [{ role, content: value }] : [];

type TurnAt = (index: number) => number | undefined;

function blocksOf(items: readonly unknown[], given: boolean, turnAt?: TurnAt): Block[] {
  const isCommand = new Map<unknown, boolean>();
  return items.flatMap((item, index) =>
    draftsOf(item).map(({ call, ...draft }): Block => {
      if (draft.kind === 'call' || draft.kind === 'command') isCommand.set(call, draft.kind === 'command');
      const block = { ...draft, given, turn: turnAt?.(index) };
      return draft.kind === 'result' && isCommand.get(call)
        ? { ...block, kind: 'output', text: writtenIn(draft.text) }
        : block;
    }),
  );
}

export function promptBlocks(row: Fields): Block[] {
  const instructions = itemsOf(fieldAt(row, 'responses_create_params.instructions'), 'system');
  return blocksOf([...instructions, ...itemsOf(inputIn(row), 'user')], true);
}

/** The items after the prompt. */
export const outputOf = ({ response }: Fields): readonly unknown[] =>
  itemsOf(isObject(response) ? response.output : response, 'assistant');

export const replyBlocks = (items: readonly unknown[], turnAt?: TurnAt): Block[] => blocksOf(items, false, turnAt);
