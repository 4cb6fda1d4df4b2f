import { afterThinking } from '../../../contract/thinking.ts';

const CHAT_TOKENS =
  /<[|｜][^<>|｜\n]{1,40}[|｜]>(?:(?:user|assistant|system)\b)?|<\/?s>|\[\/?INST\]|<(?:start|end)_of_turn>(?:(?:user|model)\b)?|<(?:eos|bos|pad)>/g;

/** What a response says after its thinking, without chat tokens; `undefined` if the thinking never ends. */
export function visibleReply(response: string): string | undefined {
  const reply = afterThinking(response);
  return reply?.includes('<') || reply?.includes('INST]') ? reply.replace(CHAT_TOKENS, '\n') : reply;
}
