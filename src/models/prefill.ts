/** vLLM and SGLang can go on with an assistant message, rather than begin a new one. */
import { textOf } from '../contract/items.ts';
import { splitThinking } from '../contract/thinking.ts';
import type { ChatChoice, ChatCompletion, ChatParams } from '../contract/wire.ts';

const endsInThought = (text: string): boolean => !splitThinking(`${text}.`).answer.endsWith('.');

/** Asks for a continuation: of the request's own last message if that is the assistant's, or else of the prefill. */
export async function continuing(
  chat: ChatParams,
  prefill: string | undefined,
  post: (chat: ChatParams) => Promise<ChatCompletion>,
): Promise<ChatCompletion> {
  const own = chat.messages.at(-1)?.role === 'assistant';
  if (!own && !prefill) return post(chat);
  const messages = own ? chat.messages : [...chat.messages, { role: 'assistant', content: prefill } as const];
  const completion = await post({
    ...chat,
    messages,
    ...{ continue_final_message: true, add_generation_prompt: false },
  });
  const { message } = completion.choices[0] as ChatChoice;
  const thought = String(message.reasoning_content ?? message.reasoning ?? '');
  if (!own) {
    if (!thought) Object.assign(message, { content: prefill + textOf(message.content) });
    return completion;
  }
  const start = textOf(chat.messages.at(-1)?.content);
  if (!endsInThought(start)) {
    // A reasoning parser takes the start of any continuation for thinking.
    Object.assign(message, { content: thought + textOf(message.content), reasoning_content: null, reasoning: null });
  } else if (!thought && endsInThought(start + textOf(message.content))) {
    Object.assign(message, { content: null, reasoning_content: textOf(message.content) });
  }
  return completion;
}
