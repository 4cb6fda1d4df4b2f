/** Finds the policy's own replies in a trace, each with the chat that it answered. */
import type { Trace } from '../contract/episode.ts';
import { inputItems, isTruncated } from '../contract/items.ts';
import { historyOf, promptAt, type TurnGroup } from '../contract/turns.ts';
import type { ChatMessage, Item, ResponseParams, TokenInfo } from '../contract/wire.ts';
import { foldTurn, toMessages } from '../models/dialects/chat/messages.ts';
import { isModels } from '../models/dialects/fields.ts';

/** One call of the model. */
export interface Reply {
  readonly prompt: readonly ChatMessage[];
  readonly message: ChatMessage;
  readonly truncated: boolean;
  /** The engine's ids, if it gave them. */
  readonly ids?: Required<Omit<TokenInfo, 'routed_experts'>>;
}

const STYLE = { thinking: 'tags', developerAsSystem: true } as const;

const messagesOf = (items: readonly Item[], { instructions }: ResponseParams): ChatMessage[] =>
  toMessages(items, instructions, STYLE).map((message) => (message.content ? message : { ...message, content: '' }));

function replyOf(prompt: readonly ChatMessage[], output: readonly Item[], truncated: boolean): Reply {
  const { content, tool_calls } = foldTurn(output, STYLE);
  const message: ChatMessage = { role: 'assistant', content: content ?? '', ...(tool_calls && { tool_calls }) };
  const { prompt_token_ids, generation_token_ids, generation_log_probs } = output.at(-1) ?? {};
  if (!prompt_token_ids || !generation_token_ids || generation_log_probs?.length !== generation_token_ids.length) {
    return { prompt, message, truncated };
  }
  return { prompt, message, truncated, ids: { prompt_token_ids, generation_token_ids, generation_log_probs } };
}

/** The replies of a trace, in order. Assistant messages that came with the prompt are not among them. */
export function repliesOf({ responses_create_params: params, response, turns = [] }: Trace): Reply[] {
  const output = response?.output ?? [];
  const replies: Reply[] = [];
  let start = 0;
  for (const [index, item] of output.entries()) {
    const end = index + 1;
    if (!isModels(item)) start = end;
    else if (item.generation_token_ids || !isModels(output[end]) || turns.some((turn) => turn.end === end)) {
      const prompt = messagesOf([...inputItems(params), ...historyOf(output, turns, start)], params);
      const last = !output.slice(end).some(isModels);
      const truncated = item.status === 'incomplete' || (last && response !== null && isTruncated(response));
      replies.push(replyOf(prompt, output.slice(start, end), truncated));
      start = end;
    }
  }
  // Where an engine vouches for its replies with ids, any other assistant message was put there by the agent.
  return replies.some(({ ids }) => ids) ? replies.filter(({ ids }) => ids) : replies;
}

/** The replies that were sampled from one state. They share their prompt. */
export function alternativesOf(trace: Trace, { turn, alternatives }: TurnGroup): Reply[] {
  const prompt = messagesOf(promptAt(trace, turn), trace.responses_create_params);
  return alternatives.map(({ output, truncated }) => replyOf(prompt, output, truncated));
}

/** A trace's conversation, up to its last reply. */
export function chatOf(trace: Trace): ChatMessage[] {
  const last = repliesOf(trace).at(-1);
  return last ? [...last.prompt, last.message] : [];
}
