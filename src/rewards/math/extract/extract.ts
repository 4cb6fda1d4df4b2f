import { read } from '../read/read.ts';
import { boxedStatement } from './boxed.ts';
import { type Box, lastAnswerTag, lastBoxes } from './boxes.ts';
import { lastMarkers, markedStatement } from './marked.ts';
import { visibleReply } from './reply.ts';
import type { Statement } from './statement.ts';
import { unmarkedStatement } from './unmarked.ts';

/** The answer of a response, or why it has none. */
export type Extraction = Statement | { readonly missing: string };

/** What limits where an answer is looked for. */
export interface ExtractOptions {
  /** Take the answer from the last box only. */
  readonly requireBoxed?: boolean;
  /** The reply was cut off, so its last value is no conclusion, and only a marked answer counts. */
  readonly cutOff?: boolean;
}

const MAX_BOXES = 64;
const MAX_MARKERS = 12;
const MAX_DENIALS = 2;

const bare = (text: string): string => text.replace(/\\text\{[^{}]*\}|[\s$]/g, '');

function fromBoxes(text: string, boxes: readonly Box[]): Extraction {
  const missing = boxes.at(-1)?.content === undefined ? 'the last box is not closed' : 'the last box is empty';
  return boxedStatement(text, boxes) ?? { missing };
}

/** An `<answer>` element holds a bare answer or a sentence. */
function fromTag({ content }: Box): Extraction {
  const text = content?.trim();
  if (!text) return { missing: content === undefined ? 'the answer tag is not closed' : 'the answer tag is empty' };
  const isProse = /(?:^|[ \n])[A-Za-z]{2,} |\*\*/.test(text.replace(/\\[a-z]+\{[^{}]*\}/g, '')) || read(text).problem;
  if (!isProse) return { text };
  const announced = `Answer: ${text}`;
  const [marker] = lastMarkers(announced, 0, 1);
  return (marker && markedStatement(announced, marker, 'none')) ?? { text };
}

/** Picks the one answer that a response commits to, without looking at the gold. */
export function extract(response: string, { requireBoxed, cutOff }: ExtractOptions): Extraction {
  const text = visibleReply(response);
  if (text === undefined) return { missing: 'the thinking is not closed' };
  const boxes = lastBoxes(text, MAX_BOXES);
  const box = boxes.at(-1);
  if (requireBoxed) return box ? fromBoxes(text, boxes) : { missing: 'there is no box' };
  const tag = lastAnswerTag(text);
  const isTagLast = tag !== undefined && (!box || tag.start > box.start);
  const from = (isTagLast ? tag.end : box?.end) ?? 0;
  const denied: string[] = [];
  let found: Extraction | undefined;
  let remark: Statement | undefined;
  const markers = lastMarkers(text, from, MAX_MARKERS);
  for (const marker of markers) {
    const sharesSentence = !/[.\n]/.test(text.slice(from, marker.start));
    const statement = markedStatement(text, marker, from === 0 ? 'none' : sharesSentence ? 'same sentence' : 'earlier');
    if (statement?.hedge === 'denied') denied.push(statement.text);
    else if (statement?.mayBeRemark && marker !== markers.at(-1)) remark ??= statement;
    else if (statement) found = statement;
    if (found) break;
    if (denied.length > MAX_DENIALS) return { missing: 'values are only denied' };
  }
  // Words replace earlier words, but not an earlier value.
  if (remark && (!found || ('text' in found && found.text.startsWith('\\text{')))) found = remark;
  if (cutOff && !found && !tag && !box) return { missing: 'the reply is cut off before it marks one' };
  found ??= isTagLast ? fromTag(tag) : box ? fromBoxes(text, boxes) : unmarkedStatement(text);
  if (!found) return { missing: 'no value is stated' };
  const answer = found;
  const isWithdrawn = 'text' in answer && denied.some((value) => bare(value) === bare(answer.text));
  return isWithdrawn ? { ...answer, hedge: 'denied' } : answer;
}
