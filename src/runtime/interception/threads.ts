/** Sorts a harness's model calls into conversations. */
import { createHash } from 'node:crypto';
import { isFunctionCall, isMessage, textOf } from '../../contract/items.ts';
import { splitThinking } from '../../contract/thinking.ts';
import type { ContentPart, Item, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { isModels, withoutTokenIds } from '../../models/dialects/fields.ts';
import { TokenRun } from '../../support/token-run.ts';
import type { Asked } from './dialects.ts';

/** One conversation: each call's prompt is the one before, with its reply and whatever was added. */
export interface Thread {
  readonly params: ResponseParams;
  readonly steps: { readonly added: readonly Item[]; readonly reply: ModelResponse }[];
  readonly ids: TokenRun;
  /** Its tools and system prompt, which tell one agent of a harness from another. */
  readonly agent: string;
  /** The number of its latest reply among all. */
  latest: number;
  stopCondition?: string;
}

/** A conversation as it stood after one of its replies. */
interface Point {
  readonly items: readonly Item[];
  readonly thread: Thread;
  readonly turns: number;
}

/** Where a call stands among the earlier ones. */
export interface Placed {
  /** With each earlier reply as the model gave it, token ids included. */
  readonly input: readonly Item[];
  /** The conversation whose latest turn it follows. */
  readonly thread: Thread | undefined;
  record(params: ResponseParams, reply: ModelResponse): void;
}

const isSystem = ({ role }: Item): boolean => role === 'system' || role === 'developer';
const digest = (...parts: unknown[]): string => createHash('sha1').update(JSON.stringify(parts)).digest('base64');

/** One of the model's turns, or else a single item. */
function unitsOf(items: readonly Item[]): Item[][] {
  const units: Item[][] = [];
  for (const [index, item] of items.entries()) {
    const before = items[index - 1];
    if (before && isModels(before) && isModels(item)) units.at(-1)?.push(item);
    else units.push([item]);
  }
  return units;
}

/** Harnesses respell a reply as they send it back: its arguments, its thinking, its spaces, and an empty text. */
function gistOfReply(items: readonly Item[]): string {
  const said = items
    .filter(isMessage)
    .map(({ content }) => textOf(content))
    .join('');
  const calls = items.filter(isFunctionCall).map(({ call_id }) => call_id);
  return digest(splitThinking(said).answer.replace(/\s+/g, ''), calls);
}

function gistOf(unit: readonly Item[]): string {
  const [item] = unit as [Item];
  if (isModels(item)) return gistOfReply(unit);
  const content = (item.content ?? item.output) as string | readonly ContentPart[] | undefined;
  const media = Array.isArray(content) ? content.filter((part) => part.text === undefined) : [];
  return digest(item.role ?? item.type, item.call_id, textOf(content).trim(), media);
}

export class Threads {
  /** In the order of their first replies. */
  readonly all: Thread[] = [];
  /** By a hash of the whole history. */
  readonly #points = new Map<string, Point[]>();
  #replies = 0;

  /**
   * A call that follows a conversation's latest reply is its next turn. Any other starts a conversation, whose prompt
   * has the stored turns for as far as its history is unchanged. Beyond that, their ids would stand for other text.
   */
  place(asked: Asked): Placed {
    const units = unitsOf(asked.input);
    let hash = digest(asked.instructions, asked.tools);
    let [from, known]: [Point | undefined, number] = [undefined, 0];
    for (const [index, unit] of units.entries()) {
      hash = digest(hash, gistOf(unit));
      const points = this.#points.get(hash);
      if (points) [from, known] = [points.findLast(isLatest) ?? points.at(-1), index + 1];
    }
    const added = withoutTokenIds(units.slice(known).flat());
    const input = [...(from?.items ?? []), ...added];
    // A reply that we cannot match was not sampled here, so a conversation that holds it has it in its prompt.
    const follows = (): Thread | undefined =>
      from && isLatest(from) && !added.some(isModels) ? from.thread : undefined;
    const record: Placed['record'] = (params, given) => {
      const thread = follows() ?? this.#start(params, asked);
      const reply = thread.ids.hold(given).held;
      thread.steps.push({ added: thread.steps.length > 0 ? added : [], reply });
      thread.latest = ++this.#replies;
      thread.stopCondition = undefined;
      const key = digest(hash, gistOfReply(reply.output));
      const point = { items: [...input, ...reply.output], thread, turns: thread.steps.length };
      this.#points.set(key, [...(this.#points.get(key) ?? []), point]);
    };
    return { input, thread: follows(), record };
  }

  /**
   * The conversation that does the task: the first that has tools and the instruction, or as much of that as any has.
   * If the harness went on from a summary, it is that agent's last, which holds the answer.
   */
  main(instruction: string): Thread | undefined {
    const squeezed = (text: string): string => text.replace(/[\s\\"]+/g, '');
    const mark = squeezed(instruction).slice(0, 200);
    const rank = ({ params, steps }: Thread): number => {
      const isTold = (params.input as Item[]).some(
        (item) => isMessage(item) && squeezed(textOf(item.content)).includes(mark),
      );
      return params.tools?.length ? 3 + Number(isTold) : Number(isTold) + steps.length / (steps.length + 1);
    };
    const [best] = this.all.toSorted((a, b) => rank(b) - rank(a));
    if (!best?.params.tools?.length) return best;
    return this.all.filter(({ agent }) => agent === best.agent).sort((a, b) => b.latest - a.latest)[0];
  }

  #start(params: ResponseParams, { instructions, tools, input }: Asked): Thread {
    const system = input[0] && isSystem(input[0]) ? gistOf([input[0]]) : undefined;
    const thread = {
      params,
      steps: [],
      ids: new TokenRun(),
      agent: digest(
        instructions,
        system,
        tools?.map(({ name }) => name),
      ),
      latest: 0,
    };
    this.all.push(thread);
    return thread;
  }
}

const isLatest = ({ thread, turns }: Point): boolean => thread.steps.length === turns;
