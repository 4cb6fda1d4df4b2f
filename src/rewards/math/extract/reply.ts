const CHAT_TOKENS =
  /<[|｜][^<>|｜\n]{1,40}[|｜]>(?:(?:user|assistant|system)\b)?|<\/?s>|\[\/?INST\]|<(?:start|end)_of_turn>(?:(?:user|model)\b)?|<(?:eos|bos|pad)>/g;

/** What a response says after its thinking, without chat tokens; `undefined` if the thinking never ends. */
export function visibleReply(response: string): string | undefined {
  if (!response.includes('<') && !response.includes('INST]')) return response;
  let from = 0;
  let isOpen = false;
  for (const { 0: tag, 1: closes, index } of response.matchAll(/<(\/?)think(?:ing)?>/gi)) {
    isOpen = !closes;
    from = index + tag.length;
  }
  return isOpen ? undefined : response.slice(from).replace(CHAT_TOKENS, '\n');
}
