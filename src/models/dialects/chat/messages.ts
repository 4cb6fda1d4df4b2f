/** Chat's messages as Responses items, and back. */
import { Failure } from '../../../contract/failure.ts';
import { assistantMessage, isMessage, newId, reasoningItem, reasoningOf, textOf } from '../../../contract/items.ts';
import { isObject } from '../../../contract/json.ts';
import { splitThinking } from '../../../contract/thinking.ts';
import type {
  ChatMessage,
  ChatToolCall,
  ContentPart,
  Fields,
  FunctionOutputItem,
  Item,
} from '../../../contract/wire.ts';
import {
  isContent,
  isSet,
  isText,
  otherFields,
  present,
  TOKEN_KEYS,
  tokenInfoOf,
  type Warn,
  warnOfOthers,
  warnOfParts,
} from '../fields.ts';

/** How earlier thinking goes back to a Chat endpoint: as think tags, in the named fields, or not at all (`[]`). */
export type ThinkingStyle = 'tags' | readonly string[];

export interface MessageStyle {
  readonly thinking: ThinkingStyle;
  /** The fields for thinking are sent on every assistant message, as DeepSeek demands. */
  readonly evenIfEmpty?: boolean;
  /** Send token ids back, on the last assistant message that has them. An engine reads no others. */
  readonly tokenIds?: boolean;
  readonly developerAsSystem?: boolean;
  readonly warn?: Warn;
}

const REASONING_KEYS = ['reasoning_content', 'reasoning', 'thinking'];
const UNCARRIED = ['annotations', 'audio', 'name'];
const MESSAGE_KEYS = new Set([
  ...['role', 'content', 'refusal', 'tool_calls', 'function_call'],
  ...UNCARRIED,
  ...REASONING_KEYS,
  ...TOKEN_KEYS,
]);
const CALL_KEYS = new Set(['id', 'type', 'function', 'index']);
/** What is carried over, or means nothing to a model: of an item, and of a message to the model. */
const ITEM_KEYS = new Set([
  ...['type', 'id', 'status', 'role', 'content', 'summary', 'call_id', 'name', 'arguments', 'output'],
  ...['chat_call_fields', 'chat_message_fields', ...TOKEN_KEYS],
]);
const PROMPT_KEYS = new Set(['role', 'content', 'tool_call_id']);

export const CHAT = 'Chat Completions';
export const RESPONSES = 'the Responses API';

/** Refuses what has no form in Chat Completions. */
export function refuse(what: string): never {
  const message = `${what} needs the Responses API, and this endpoint speaks Chat Completions; remove it`;
  throw new Failure('provider_refused', message, { status: 400 });
}

/** The parts of some content that are not text, such as images. */
const mediaIn = (content: ChatMessage['content']): ContentPart[] =>
  Array.isArray(content) ? content.filter((part) => !isText(part)) : [];

function warnOfItemFields(item: Item, warn: Warn | undefined): void {
  warnOfOthers(item, ITEM_KEYS, "an item's ", CHAT, warn);
  if (item.name && isMessage(item)) warn?.(`a message's name has no form in ${CHAT}, and is left out`);
  warnOfParts(item, CHAT, warn);
}

function partForChat(part: ContentPart): ContentPart {
  if (part.type === 'input_text' || part.type === 'output_text') return { type: 'text', text: part.text };
  if (part.type === 'input_image') {
    if (!part.image_url) refuse('an image without image_url');
    return { type: 'image_url', image_url: present({ url: part.image_url, detail: part.detail }) };
  }
  const { type, ...file } = part;
  return type === 'input_file' ? { type: 'file', file: present(file) } : part;
}

function partForResponses(part: ContentPart): ContentPart {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type === 'image_url') {
    const { url, detail } = isObject(part.image_url) ? part.image_url : { url: part.image_url, detail: undefined };
    return { type: 'input_image', image_url: url, detail: detail ?? 'auto' };
  }
  return part.type === 'file' && isObject(part.file) ? { type: 'input_file', ...part.file } : part;
}

/** Chat takes only text in a tool's message. Images and files follow in a user's, each under its call's id. */
function toolResult({ call_id, output }: FunctionOutputItem): { message: ChatMessage; attached: ContentPart[] } {
  const media = mediaIn(output).map(partForChat);
  const content = textOf(output) || (media.length > 0 ? 'The result is attached below.' : '');
  const heading = { type: 'text', text: `Attached to the result of the tool call ${call_id}:` };
  return {
    message: { role: 'tool', tool_call_id: call_id, content },
    attached: media.length > 0 ? [heading, ...media] : [],
  };
}

/**
 * One assistant turn, from its adjacent reasoning, message and call items. With `asWritten`, think tags stay in its
 * text whatever the style.
 */
export function foldTurn(items: readonly Item[], style: MessageStyle, asWritten = false): ChatMessage {
  const { thinking, tokenIds, warn } = style;
  let [text, thought] = ['', ''];
  const calls: ChatToolCall[] = [];
  const extra: Record<string, unknown> = {};
  for (const item of items) {
    if (item.type === 'reasoning') thought += reasoningOf(item);
    else if (item.type === 'function_call') {
      const call = { name: item.name, arguments: item.arguments };
      calls.push({ id: item.call_id, type: 'function', function: call, ...(item.chat_call_fields as Fields) });
    } else if (isMessage(item)) {
      text += textOf(item.content);
      for (const { type } of mediaIn(item.content))
        warn?.(`a reply's ${type} part has no form in ${CHAT}, and is left out`);
    } else warn?.(`a reply's ${item.type} item has no form in ${CHAT}, and is left out`);
    warnOfItemFields(item, warn);
    Object.assign(extra, item.chat_message_fields, tokenIds && tokenInfoOf(item));
  }
  if (thinking === 'tags') text = (thought && `<think>${thought}</think>`) + text;
  else if (thinking.length > 0) {
    const inline = asWritten ? { thinking: '', answer: text } : splitThinking(text);
    text = inline.answer;
    thought = [thought, inline.thinking].filter(Boolean).join('\n');
    if (thought || style.evenIfEmpty) for (const key of thinking) extra[key] = thought;
  } else if (thought && !extra.reasoning_details) warn?.(`earlier thinking is not sent back over ${CHAT}`);
  if (calls.length === 0) return { role: 'assistant', content: text, ...extra };
  return { role: 'assistant', content: text || null, tool_calls: calls, ...extra };
}

/** Responses items as Chat messages. The instructions and leading system messages become one message. */
export function toMessages(
  items: readonly Item[],
  instructions: string | null | undefined,
  style: MessageStyle,
): ChatMessage[] {
  const messages: ChatMessage[] = instructions ? [{ role: 'system', content: instructions }] : [];
  let turn: Item[] = [];
  const latest = style.tokenIds && items.findLast((item) => item.generation_token_ids);
  const earlier = latest ? { ...style, tokenIds: false } : style;
  const endTurn = (): void => {
    if (turn.length > 0) messages.push(foldTurn(turn, turn.at(-1) === latest ? style : earlier));
    turn = [];
  };
  const attachments: ContentPart[] = [];
  for (const [index, item] of items.entries()) {
    const [misplaced] = isMessage(item) && item.role !== 'user' ? mediaIn(item.content) : [];
    if (misplaced) refuse(`an ${misplaced.type} part in a message of the role ${item.role}`);
    if (item.type === 'reasoning' || item.type === 'function_call' || item.role === 'assistant') {
      turn.push(item);
      if (item.generation_token_ids) endTurn();
      continue;
    }
    endTurn();
    warnOfItemFields(item, style.warn);
    if (item.type === 'function_call_output') {
      const { message, attached } = toolResult(item);
      messages.push(message);
      attachments.push(...attached);
      // Nothing may come between the results of one turn's calls.
      if (attachments.length > 0 && items[index + 1]?.type !== 'function_call_output') {
        messages.push({ role: 'user', content: attachments.splice(0) });
      }
      continue;
    }
    if (!isMessage(item)) refuse(`an input item of type ${(item as Fields).type}`);
    const role = item.role === 'developer' && style.developerAsSystem ? 'system' : item.role;
    const [first] = messages;
    if (role === 'user') {
      messages.push({ role, content: typeof item.content === 'string' ? item.content : item.content.map(partForChat) });
    } else if (messages.length === 1 && (first?.role === 'system' || first?.role === 'developer')) {
      messages[0] = { role: 'system', content: `${textOf(first.content)}\n\n${textOf(item.content)}` };
    } else messages.push({ role, content: textOf(item.content) });
  }
  // A last assistant message is the start of the reply, and may well end within a thought.
  if (turn.length > 0) messages.push(foldTurn(turn, style, true));
  return messages;
}

function thinkingIn(message: ChatMessage): string {
  // Most endpoints that use two of these fields repeat one text.
  const plain = REASONING_KEYS.map((key) => message[key]).filter((value) => typeof value === 'string' && value);
  if (plain.length > 0) return [...new Set(plain)].join('\n');
  const details = Array.isArray(message.reasoning_details) ? message.reasoning_details.filter(isObject) : [];
  const parts = Array.isArray(message.content) ? message.content.filter(({ type }) => type === 'thinking') : [];
  const texts = [...details, ...parts].map((part) => part.text ?? part.summary ?? part.thinking);
  return texts.flatMap((text) => (isContent(text) && textOf(text)) || []).join('\n');
}

/** A message's calls. Older endpoints give a single one, as `function_call`. */
export function callsIn({ tool_calls, function_call }: ChatMessage): readonly ChatToolCall[] {
  if (isSet(tool_calls)) return tool_calls as ChatToolCall[];
  return function_call ? [{ id: '', type: 'function', function: function_call as ChatToolCall['function'] }] : [];
}

/**
 * An assistant message as items: reasoning, message, then calls. Fields that we do not know stay on the items, since
 * some providers demand them back on the next turn.
 */
export function unfoldTurn(message: ChatMessage, parseTags: boolean, warn?: Warn): Item[] {
  const { content } = message;
  const lost = [...mediaIn(content).map(({ type }) => type), ...UNCARRIED.filter((key) => isSet(message[key]))];
  for (const what of lost)
    if (what !== 'thinking') warn?.(`an assistant's ${what} has no form in ${RESPONSES}, and is left out`);
  warnOfParts(message, RESPONSES, warn);
  const raw = textOf(Array.isArray(content) ? content.filter(({ type }) => type !== 'thinking') : content);
  const inline = parseTags ? splitThinking(raw) : { thinking: '', answer: raw };
  const thought = [thinkingIn(message), inline.thinking].filter(Boolean).join('\n');
  const items: Item[] = thought ? [reasoningItem(thought)] : [];
  if (message.refusal) {
    const said = inline.answer ? (assistantMessage(inline.answer).content as ContentPart[]) : [];
    items.push({ ...assistantMessage(''), content: [...said, { type: 'refusal', refusal: message.refusal }] });
  } else if (inline.answer) items.push(assistantMessage(inline.answer));
  for (const call of callsIn(message)) {
    const id = call.id || newId('call');
    const { name = '', arguments: args = '' } = call.function ?? {};
    const others = otherFields(call, CALL_KEYS);
    const text = typeof args === 'string' ? args : JSON.stringify(args);
    if (!call.function) warn?.(`a ${call.type} tool call has no form in ${RESPONSES}, and is sent empty`);
    const item = { type: 'function_call', id, call_id: id, name, arguments: text, status: 'completed' } as const;
    items.push(others ? { ...item, chat_call_fields: others } : item);
  }
  const others = otherFields(message, MESSAGE_KEYS);
  const last = items.pop() ?? assistantMessage('');
  return [...items, { ...last, ...(others && { chat_message_fields: others }), ...tokenInfoOf(message) }];
}

/** Chat messages as Responses items. */
export function toItems(messages: readonly ChatMessage[], warn?: Warn): Item[] {
  return messages.flatMap((message): Item[] => {
    const { role, content } = message;
    if (role === 'assistant') return unfoldTurn(message, false, warn);
    warnOfOthers(message, PROMPT_KEYS, "a message's ", RESPONSES, warn);
    warnOfParts(message, RESPONSES, warn);
    const parts = typeof content === 'string' ? content : (content ?? []).map(partForResponses);
    if (role !== 'tool') return [{ role, content: parts }];
    const output = mediaIn(content).length > 0 ? parts : textOf(content);
    return [{ type: 'function_call_output', call_id: message.tool_call_id ?? '', output }];
  });
}
