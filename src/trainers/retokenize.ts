/** Tokens for replies that came without ids: the chat template's text, with each reply's place in it. */
import { textOf } from '../contract/items.ts';
import type { ChatMessage, Fields } from '../contract/wire.ts';
import type { Reply } from './replies.ts';
import type { Sequence } from './samples.ts';
import { type ChatTokenizer, parsedArguments } from './tokenizer.ts';

/** A chat up to a reply. `text.slice(start, end)` is what the policy sampled. */
interface Rendered {
  readonly messages: readonly ChatMessage[];
  readonly text: string;
  readonly start: number;
  readonly end: number;
  readonly truncated: boolean;
}

/** A template with no form for tool calls would drop them, and with them the policy's move. */
export function withCallsAsText(message: ChatMessage): ChatMessage {
  if (!message.tool_calls) return message;
  const calls = message.tool_calls.map(({ function: { name, arguments: text } }) => {
    return `<tool_call>\n${JSON.stringify({ name, arguments: parsedArguments(text) })}\n</tool_call>`;
  });
  return { role: message.role, content: [textOf(message.content), ...calls].filter(Boolean).join('\n') };
}

const withoutSpace = (text: string): string => text.replace(/\s+/g, '');

function render(tokenizer: ChatTokenizer, reply: Reply, variables: Fields): Rendered {
  const { closing, stop } = tokenizer;
  const chat = [...reply.prompt, reply.message];
  const messages = tokenizer.writesToolCalls ? chat : chat.map(withCallsAsText);
  const own = messages.at(-1) as ChatMessage;
  const said = textOf(own.content);
  const before = tokenizer.render(messages.slice(0, -1), { ...variables, add_generation_prompt: true });
  let text = tokenizer.render(messages, variables);
  let start = before.length;
  const body = text.slice(start, text.length - closing.length);
  const extended = text.startsWith(before);
  if (!extended || !(own.tool_calls || body === said || withoutSpace(body) === withoutSpace(said))) {
    // The template added to the reply, such as an empty think block, or took from it, such as its thinking.
    if (extended && text.endsWith(said + closing)) start = text.length - closing.length - said.length;
    else {
      const raw = textOf(withCallsAsText(own).content);
      text = before + (/<think>\s*$/.test(before) ? raw.replace(/^\s*<think>\s*/, '') : raw) + closing;
    }
  }
  // A reply that was cut off never sampled the token that ends its turn.
  const ending = reply.truncated ? 0 : stop.length;
  const end = text.endsWith(closing) ? text.length - closing.length + ending : text.trimEnd().length;
  return { messages, text, start, end, truncated: reply.truncated };
}

/** The index of the token at an offset in the text. One that straddles the offset is left outside the reply. */
function tokenAt(tokenizer: ChatTokenizer, tokens: readonly number[], before: string, isStart: boolean): number {
  const own = tokenizer.encode(before);
  let shared = 0;
  while (shared < own.length && own[shared] === tokens[shared]) shared++;
  if (shared === own.length || !isStart) return shared;
  const left = tokenizer.decode(own.slice(shared)).length;
  let index = shared + 1;
  while (index < tokens.length && tokenizer.decode(tokens.slice(shared, index)).length < left) index++;
  return index;
}

function sequenceOf(tokenizer: ChatTokenizer, turns: readonly Rendered[]): Sequence {
  const { text, messages } = turns.at(-1) as Rendered;
  const tokens = tokenizer.encode(text);
  const spans = turns.map((turn) => {
    const start = tokenAt(tokenizer, tokens, text.slice(0, turn.start), true);
    const end = Math.max(start, tokenAt(tokenizer, tokens, text.slice(0, turn.end), false));
    return { start, end, message: turn.messages.length - 1, truncated: turn.truncated };
  });
  return { tokens, spans, messages };
}

/** One sequence for a conversation; or one a reply, if later prompts do not show the earlier replies as they were. */
export function retokenize(tokenizer: ChatTokenizer, replies: readonly Reply[], variables: Fields): Sequence[] {
  const turns = replies.map((reply) => render(tokenizer, reply, variables));
  const chained = turns.every((turn, index) => {
    const previous = turns[index - 1];
    return !previous || (previous.end <= turn.start && turn.text.startsWith(previous.text.slice(0, previous.end)));
  });
  return (chained ? [turns] : turns.map((turn) => [turn])).map((each) => sequenceOf(tokenizer, each));
}
