const [HEAD, TAIL] = [2000, 2500];
/** A fold hides at least this much. */
const LEAST_HIDDEN = 1000;
const FENCE = /^ *(`{3,}|~{3,})(.*)$/gm;

export interface Fold {
  readonly head: string;
  readonly hidden: number;
  readonly tail: string;
  /** The line that opened the block of code that the tail begins in, or nothing. */
  readonly fence: string;
}

/** The start of a paragraph, a line or a word, a little before a place. */
function breakBefore(text: string, place: number): number {
  const from = place - 600;
  for (const gap of ['\n\n', '\n', ' ']) {
    const at = text.slice(from, place).lastIndexOf(gap);
    if (at >= 0) return from + at + gap.length;
  }
  return text.slice(from, place).isWellFormed() ? place : place - 1;
}

function fenceOpenAfter(text: string): string {
  let open: { line: string; marks: string } | undefined;
  for (const [line, marks = '', rest = ''] of text.matchAll(FENCE)) {
    if (!open) open = rest.includes('`') ? undefined : { line: `${line}\n`, marks };
    else if (marks.startsWith(open.marks) && !rest.trim()) open = undefined;
  }
  return open?.line ?? '';
}

/** A long text without its middle, since the answer is at its end. Undefined for a short one. */
export function foldOf(text: string): Fold | undefined {
  if (text.length < HEAD + LEAST_HIDDEN + TAIL) return undefined;
  const [from, to] = [breakBefore(text, HEAD), breakBefore(text, text.length - TAIL)];
  return {
    head: text.slice(0, from),
    hidden: to - from,
    tail: text.slice(to),
    fence: fenceOpenAfter(text.slice(0, to)),
  };
}
