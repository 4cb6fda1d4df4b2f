/** A `\boxed`, `\fbox` or `<answer>` in a reply. `content` is undefined if it never closes. */
export interface Box {
  readonly start: number;
  readonly end: number;
  readonly content: string | undefined;
}

const OPENING = /\\(?:boxed|fbox|framebox)(?![a-zA-Z])/g;
const BARE_CONTENT = /(?:\\[$%,]|[^\s$\\]|\\[a-zA-Z{}]){1,400}/y;

/** The offset of the brace that closes the one at `open`, or -1 if none comes before `limit`. */
export function closingBrace(text: string, open: number, limit = text.length): number {
  for (let at = open, depth = 0; at < limit; at++) {
    const char = text.charCodeAt(at);
    if (char === 0x5c) at++;
    else if (char === 0x7b) depth++;
    else if (char === 0x7d && --depth === 0) return at;
  }
  return -1;
}

function readBox(text: string, start: number, after: number, limit: number): Box {
  let at = after;
  while (text[at] === ' ') at++;
  if (text[at] === '{') {
    const close = closingBrace(text, at, limit);
    return close < 0
      ? { start, end: limit, content: undefined }
      : { start, end: close + 1, content: text.slice(at + 1, close) };
  }
  BARE_CONTENT.lastIndex = at;
  const bare = BARE_CONTENT.exec(text)?.[0].replace(/[.,;]$/, '') ?? '';
  return { start, end: at + bare.length, content: bare };
}

/** The last boxes of a reply, at most `count`, in order. Of nested boxes, the innermost counts. */
export function lastBoxes(text: string, count: number): Box[] {
  const starts: number[] = [];
  const ends: number[] = [];
  OPENING.lastIndex = 0;
  for (let match = OPENING.exec(text); match; match = OPENING.exec(text)) {
    starts.push(match.index);
    ends.push(OPENING.lastIndex);
  }
  const first = Math.max(0, starts.length - count);
  // A box is read only up to the next one, so that many unclosed boxes cost no more than one pass.
  return starts
    .slice(first)
    .map((start, at) => readBox(text, start, ends[first + at] ?? start, starts[first + at + 1] ?? text.length));
}

/** The last `<answer>` element. */
export function lastAnswerTag(text: string): Box | undefined {
  const start = text.lastIndexOf('<answer>');
  if (start < 0) return undefined;
  const close = text.indexOf('</answer>', start);
  if (close < 0) return { start, end: text.length, content: undefined };
  return { start, end: close + '</answer>'.length, content: text.slice(start + '<answer>'.length, close) };
}
