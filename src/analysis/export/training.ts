/** Training data from a run: chat messages, as TRL and OpenAI's fine-tuning read them. */
import { assistantMessage } from '../../contract/items.ts';
import { isObject } from '../../contract/json.ts';
import { splitThinking } from '../../contract/thinking.ts';
import type { ChatMessage, Fields, Item } from '../../contract/wire.ts';
import { toMessages } from '../../models/dialects/chat/messages.ts';
import { listAt } from '../../rewards/metrics/statistics.ts';
import {
  answerIn,
  asName,
  asNumber,
  fieldAt,
  hashOf,
  idOf,
  inputIn,
  objectsIn,
  responseIn,
  seatOf,
  tracesIn,
} from '../fields.ts';
import { type Place, type Run, readRow } from '../run.ts';

export interface TrainingOptions {
  /** The least reward of an answer to imitate, or to prefer. */
  readonly minReward?: number;
  /** The most rows from one prompt. */
  readonly perTask?: number;
  /** The least gap in reward within a pair. */
  readonly minGap?: number;
  readonly keepThinking?: boolean;
}

/** Where one trainable conversation lies. Its text is read again only if it is chosen. */
interface Sample {
  readonly place: Place;
  readonly trace: number;
  readonly repeat: number;
  readonly reward: number;
  readonly content: string;
  /** It has an answer, and was not cut off. */
  readonly whole: boolean;
}

const conversationsIn = (row: Fields): Fields[] => (tracesIn(row).length > 0 ? tracesIn(row) : [row]);

/** A row that another program wrote may have its prompt as text or as a chat, and its response as text. */
function messagesOf(conversation: Fields, keepThinking = false): { prompt: ChatMessage[]; reply: ChatMessage[] } {
  const { responses_create_params: params, response } = conversation;
  const given = inputIn(conversation);
  const input = typeof given === 'string' ? [{ role: 'user', content: given }] : objectsIn(given);
  const output = typeof response === 'string' ? [assistantMessage(response)] : responseIn(conversation)?.output;
  const style = { thinking: keepThinking ? 'tags' : [] } as const;
  const plain = (message: ChatMessage): ChatMessage =>
    !keepThinking && message.role === 'assistant' && typeof message.content === 'string'
      ? { ...message, content: splitThinking(message.content).answer.trim() }
      : message;
  return {
    prompt: isObject(params)
      ? toMessages(input as Item[], asName(params.instructions), style)
      : (input as ChatMessage[]),
    reply: toMessages(output ?? [], undefined, style).map(plain),
  };
}

/** Samples by task, seat and prompt: only those of one group can be ranked. The best come first. */
async function groupsOf(run: Run): Promise<Sample[][]> {
  const groups = new Map<string, Sample[]>();
  for await (const { row, task, repeat, place, failure } of run) {
    for (const [trace, own] of failure ? [] : conversationsIn(row).entries()) {
      const [reward, answer] = [asNumber(own.reward), answerIn(own)];
      const asked = typeof inputIn(own) === 'string' || objectsIn(inputIn(own)).length > 0;
      if (!asked || answer === undefined || reward === undefined || fieldAt(own, 'agent.trainable') === false) continue;
      const { prompt, reply } = messagesOf(own);
      const acts = Boolean(splitThinking(answer).answer.trim()) || reply.some((message) => message.tool_calls);
      const sample = { place, trace, repeat, reward, content: hashOf(reply) };
      listAt(groups, hashOf([task, seatOf(own), prompt])).push({
        ...sample,
        whole: acts && !responseIn(own)?.incomplete_details,
      });
    }
  }
  return [...groups.values()].map((group) => group.sort((a, b) => b.reward - a.reward || a.repeat - b.repeat));
}

const distinct = (samples: readonly Sample[]): Sample[] =>
  samples.filter((sample, at) => samples.findIndex(({ content }) => content === sample.content) === at);

function read(sample: Sample, { keepThinking }: TrainingOptions): ReturnType<typeof messagesOf> & { rest: Fields } {
  const row = readRow(sample.place);
  const own = conversationsIn(row)[sample.trace] as Fields;
  const tools = objectsIn(fieldAt(own, 'responses_create_params.tools'))
    .filter(({ type }) => type === 'function')
    .map(({ name, description, parameters }) => ({ type: 'function', function: { name, description, parameters } }));
  const rest = {
    tools: tools.length > 0 ? tools : undefined,
    id: idOf(row),
    seat: own === row ? undefined : seatOf(own),
  };
  return { ...messagesOf(own, keepThinking), rest };
}

/** Each prompt's best whole answers, as `{messages}`. */
export async function* sftRows(run: Run, options: TrainingOptions): AsyncIterable<Fields> {
  const { minReward = 1, perTask = 1 } = options;
  for (const group of await groupsOf(run)) {
    const good = distinct(group.filter(({ whole, reward }) => whole && reward >= minReward));
    for (const sample of good.slice(0, perTask)) {
      const { prompt, reply, rest } = read(sample, options);
      yield { messages: [...prompt, ...reply], ...rest, reward: sample.reward };
    }
  }
}

/** Each prompt's best answer with its worst, then the next best with the next worst, as `{prompt, chosen, rejected}`. */
export async function* preferenceRows(run: Run, options: TrainingOptions): AsyncIterable<Fields> {
  const { minReward = Number.NEGATIVE_INFINITY, perTask = 1, minGap = 0 } = options;
  for (const group of await groupsOf(run)) {
    // One answer that a judge scored in two ways must not be set against itself.
    const ranked = distinct(group);
    const good = ranked.filter(({ whole, reward }) => whole && reward >= minReward).slice(0, perTask);
    for (const [at, better] of good.entries()) {
      const worse = ranked.at(-1 - at) as Sample;
      if (better.reward <= worse.reward || better.reward - worse.reward < minGap - 1e-9) break;
      const [{ prompt, reply, rest }, rejected] = [read(better, options), read(worse, options).reply];
      yield { prompt, chosen: reply, rejected, ...rest, chosen_reward: better.reward, rejected_reward: worse.reward };
    }
  }
}
