import { randomUUID } from 'node:crypto';
import { Template } from '@huggingface/jinja';
import { Failure, messageOf } from 'ng-gym';
import type { Turn } from './turns.ts';

/** What prompts need to know of a model. */
export interface Vocabulary {
  readonly size: number;
  readonly chatTemplate: string;
  /** The ids of the control tokens, by their text. */
  readonly special: ReadonlyMap<string, number>;
  readonly bosText: string;
  readonly eosText: string;
  /** The token that every prompt must begin with, if there is one. */
  readonly firstToken: number | undefined;
  /** Never gives a control token. */
  encode(text: string): number[];
  /** Leaves control tokens out. */
  decode(tokens: readonly number[]): string;
  isEnd(token: number): boolean;
}

// Random, so that no text can forge them.
const BREAK = `\u{f0000}${randomUUID()}`;
const REPLY = `reply-${randomUUID()}`;

/** Turns conversations into token ids, with a model's own chat template. */
export class Prompter {
  private readonly vocabulary: Vocabulary;
  private readonly template: Template;
  private readonly specials: RegExp;
  private readonly startOfSpecial: RegExp;

  constructor(vocabulary: Vocabulary) {
    this.vocabulary = vocabulary;
    this.template = new Template(vocabulary.chatTemplate);
    const texts = [...vocabulary.special.keys()].sort((a, b) => b.length - a.length);
    const any = texts.map((text) => text.replace(/[^\w\s]/g, '\\$&')).join('|') || '(?!)';
    this.specials = new RegExp(`(${any})`);
    this.startOfSpecial = new RegExp(`(?=${any})[^]`, 'g');
  }

  /** The prompt for the next reply. After a turn that carries its ids, it extends those ids exactly. */
  encode(turns: readonly Turn[]): number[] {
    const extended = this.extend(turns);
    if (extended) return extended;
    const ids = this.tokenize(this.render(turns));
    const { firstToken } = this.vocabulary;
    return firstToken === undefined || ids[0] === firstToken ? ids : [firstToken, ...ids];
  }

  private render(turns: readonly Turn[]): string {
    // A control token's text within a message is broken up until the template's own have been picked out.
    const messages = turns.map(({ role, content }) => ({
      role,
      content: content.replace(this.startOfSpecial, `$&${BREAK}`),
    }));
    const { bosText: bos_token, eosText: eos_token } = this.vocabulary;
    try {
      return this.template.render({ messages, bos_token, eos_token, add_generation_prompt: true });
    } catch (error) {
      const message = `the model's chat template refuses the conversation: ${messageOf(error)}`;
      throw new Failure('provider_refused', message, { status: 400 });
    }
  }

  private tokenize(rendered: string): number[] {
    const { special, encode } = this.vocabulary;
    const pieces = rendered.split(this.specials).filter(Boolean);
    return pieces.flatMap((piece) => special.get(piece) ?? encode(piece.replaceAll(BREAK, '')));
  }

  /** Whether ids spell out the turns. They do not once a history has been edited, or if another model made them. */
  private spells(ids: readonly number[], turns: readonly Turn[]): boolean {
    const { size, encode, decode } = this.vocabulary;
    if (!ids.every((id) => Number.isInteger(id) && id >= 0 && id < size)) return false;
    const text = decode(ids);
    let from = 0;
    return turns.every(({ content }) => {
      // A round trip drops from the content whatever the tokenizer cannot spell.
      const spelt = text.includes(content.trim(), from) ? content.trim() : decode(encode(content)).trim();
      const at = text.indexOf(spelt, from);
      from = at + spelt.length;
      return at >= 0;
    });
  }

  private extend(turns: readonly Turn[]): number[] | undefined {
    const at = turns.findLastIndex(({ tokens }) => tokens);
    const { prompt_token_ids: prompt, generation_token_ids: generated } = turns[at]?.tokens ?? {};
    if (!prompt || !generated) return undefined;
    const earlier = [...prompt, ...generated];
    if (!this.spells(earlier, turns.slice(0, at + 1))) return undefined;
    const [, after] = this.render(turns.with(at, { role: 'assistant', content: REPLY })).split(REPLY);
    if (after === undefined) return undefined;
    const rest = this.tokenize(after);
    const { isEnd } = this.vocabulary;
    const ended = generated.length > 0 && isEnd(generated.at(-1) as number) && isEnd(rest[0] ?? -1);
    return earlier.concat(ended ? rest.slice(1) : rest);
  }
}
