/** Makes a conversation's past shorter. */
import { isMessage, reasoningOf, textOf } from '../../contract/items.ts';
import type { Item } from '../../contract/wire.ts';
import { withoutTokenIds } from '../../models/dialects/fields.ts';

/** How text is measured against a budget. */
export interface TextMeasure {
  length(text: string): number;
  /** The end of the text, `count` units long. */
  tail(text: string, count: number): string;
}

const CHARACTERS: TextMeasure = {
  length: (text) => text.length,
  tail: (text, count) => text.slice(text.length - count).replace(/^[\udc00-\udfff]/, ''),
};
const [OPEN, CLOSE] = ['<think>', '</think>'];

function shortened(thought: string, budget: number, measure: TextMeasure): string {
  if (measure.length(thought) <= budget) return thought;
  if (budget <= 0) return '';
  const paragraphs = thought.split(/\n\s*\n/);
  const last = (paragraphs.at(-1) as string).trim();
  return `... ${paragraphs.length > 1 && measure.length(last) <= budget ? last : measure.tail(thought, budget).trim()}`;
}

/** The first closed think block. A chat template may have supplied its opening tag. */
function thinkBlock(text: string): { before: string; thought: string; after: string } | undefined {
  const close = text.indexOf(CLOSE);
  if (close < 0) return undefined;
  const open = text.slice(0, close).indexOf(OPEN);
  const thought = text.slice(open < 0 ? 0 : open + OPEN.length, close).trim();
  return { before: text.slice(0, Math.max(open, 0)), thought, after: text.slice(close + CLOSE.length) };
}

/**
 * Cuts a text's first closed think block to a budget, as Atropos does: to its last paragraph if that fits, else to
 * its end. The budget counts characters, unless a tokenizer's `measure` is given.
 * @example truncateThinking('<think>First.\n\nSo R.</think>R', 8) // '<think>\n... So R.\n</think>R'
 */
export function truncateThinking(text: string, budget: number, measure: TextMeasure = CHARACTERS): string {
  const block = thinkBlock(text);
  if (!block) return text;
  const kept = shortened(block.thought, budget, measure);
  return `${block.before}${OPEN}${kept && `\n${kept}\n`}${CLOSE}${block.after}`;
}

function shortenItem(item: Item, budget: number, measure: TextMeasure): Item {
  if (item.type === 'reasoning') {
    const thought = reasoningOf(item).trim();
    // A provider that signs or encrypts its reasoning refuses any other text in its place.
    if (item.encrypted_content || measure.length(thought) <= budget) return item;
    const text = shortened(thought, budget, measure);
    return item.content?.length
      ? { ...item, summary: [], content: [{ type: 'reasoning_text', text }] }
      : { ...item, summary: [{ type: 'summary_text', text }] };
  }
  if (!isMessage(item)) return item;
  const whole = textOf(item.content);
  if (measure.length(thinkBlock(whole)?.thought ?? '') <= budget) return item;
  const text = truncateThinking(whole, budget, measure);
  return { ...item, content: [{ type: 'output_text', text, annotations: [] }] };
}

/**
 * One reply with its thinking cut to a budget, for later prompts; undefined if it is within the budget. The result
 * has no token ids, since they would stand for text that is no longer there.
 */
export function shortenReply(
  output: readonly Item[],
  budget: number,
  measure: TextMeasure = CHARACTERS,
): Item[] | undefined {
  const items = output.map((item) => shortenItem(item, budget, measure));
  if (items.every((item, index) => item === output[index])) return undefined;
  return withoutTokenIds(items);
}
