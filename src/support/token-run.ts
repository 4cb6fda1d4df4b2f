/** Each turn's prompt repeats all the ids before it. Here a conversation's are held once, and written as JSON once. */
import type { Item, ModelResponse } from '../contract/wire.ts';
import { withJson } from './json-bytes.ts';

function continues(ids: readonly number[], from: number, part: readonly number[]): boolean {
  for (let index = 0; index < part.length; index++) if (ids[from + index] !== part[index]) return false;
  return true;
}

/** Whether a prompt begins with an earlier one and its reply. */
export const extendsTurn = (next: readonly number[], prompt: readonly number[], reply: readonly number[]): boolean =>
  continues(next, 0, prompt) && continues(next, prompt.length, reply);

/** A copy of an item whose `prompt_token_ids` are made anew each time that they are read. */
export function withLazyPrompt(item: Item, get: () => readonly number[]): Item {
  const { prompt_token_ids, ...rest } = item;
  return Object.defineProperty(rest, 'prompt_token_ids', { get, enumerable: true, configurable: true }) as Item;
}

/** The prompts of some turns, each of which extends the one before. Only the latest is kept. */
class Prompts {
  latest: readonly number[] = [];
  /** The length of each, with the JSON of what it adds, once that has been needed. */
  readonly #turns: { readonly length: number; json?: Buffer }[] = [];

  add(prompt: readonly number[]): () => readonly number[] {
    this.latest = prompt;
    const count = this.#turns.push({ length: prompt.length });
    const { length } = prompt;
    return () => withJson(this.latest.slice(0, length), () => this.#json(count));
  }

  #json(count: number): Buffer[] {
    return this.#turns.slice(0, count).map((turn, index) => {
      const from = this.#turns[index - 1]?.length ?? 0;
      const comma = from > 0 && turn.length > from ? ',' : '';
      turn.json ??= Buffer.from(comma + JSON.stringify(this.latest.slice(from, turn.length)).slice(1, -1), 'latin1');
      return turn.json;
    });
  }
}

/** The token ids of one conversation. */
export class TokenRun {
  #prompts = new Prompts();
  #sampled: readonly number[] = [];

  /** Gives the reply that is to be kept in place of this one, and whether its prompt extends the turn before. */
  hold(reply: ModelResponse): { readonly held: ModelResponse; readonly isWhole: boolean } {
    const last = reply.output.at(-1);
    const prompt = last?.prompt_token_ids;
    if (!last || !Array.isArray(prompt)) return { held: reply, isWhole: true };
    const isWhole = extendsTurn(prompt, this.#prompts.latest, this.#sampled);
    if (!isWhole) this.#prompts = new Prompts();
    this.#sampled = last.generation_token_ids ?? [];
    const output = reply.output.with(-1, withLazyPrompt(last, this.#prompts.add(prompt)));
    return { held: { ...reply, output }, isWhole };
  }
}
