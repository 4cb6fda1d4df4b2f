/** How one family of models marks its thinking. */
interface Markup {
  /** Tells that a text is written in it. */
  readonly sign: RegExp;
  /** Finds its marks. The first group is one that opens thinking, and any other closes it. */
  readonly marks: RegExp;
  /** What is neither thinking nor answer. */
  readonly framing?: RegExp;
}

const markup = (open: RegExp, close: RegExp, rest: Partial<Markup> = {}): Markup => ({
  sign: new RegExp(`${open.source}|${close.source}`, open.flags),
  marks: new RegExp(`(${open.source})|${close.source}`, `${open.flags}g`),
  ...rest,
});

const MARKUPS: readonly Markup[] = [
  markup(/<(?:seed:|mm:)?think(?:ing)?>/i, /<\/(?:seed:|mm:)?think(?:ing)?>/),
  // gpt-oss thinks on every channel but the final one.
  markup(
    /(?:<\|channel\|>(?! ?final)|^(?=analysis<\|message))(?:[^<\n]{0,100}(?:<\|constrain\|>\w*)?<\|message\|>)?/,
    /<\|channel\|> ?final(?: ?(?:<\|constrain\|>)?\w*<\|message\|>)?/,
    { framing: /<\|start\|>(?:assistant)?|<\|(?:end|return|call)\|>/g },
  ),
  // The same, from a server that leaves special tokens out.
  markup(/^analysis/, /assistantfinal/, { sign: /^analysis(?:[A-Z][a-z]*[,:]? [a-z]|.*assistantfinal)/s }),
  // Mistral, Kimi, Cohere, Gemma and OpenThoughts.
  markup(/\[THINK\]/, /\[\/THINK\]/),
  markup(/◁think▷/, /◁\/think▷/),
  markup(/<\|START_THINKING\|>/, /<\|END_THINKING\|>/, { framing: /<\|(?:START|END)_RESPONSE\|>/g }),
  markup(/<\|channel>(?:thought)?/, /<channel\|>/),
  markup(/<\|begin_of_thought\|>/, /<\|end_of_thought\|>/, { framing: /<\|(?:begin|end)_of_solution\|>/g }),
  // EXAONE's tag could be any XML's, so it counts only where it opens the text.
  markup(/<thought>/, /<\/thought>/, { sign: /^\s*<thought>/ }),
];

/** Every sign has one of these, and most texts have none. */
const mayBeMarked = (text: string): boolean =>
  text.includes('<') || text.includes('THINK]') || text.includes('◁') || text.startsWith('analysis');

/** The markup that opens a text, or else the first that is in it. Another family's marks are then plain text. */
function markupOf(text: string): Markup | undefined {
  if (!mayBeMarked(text)) return undefined;
  const found = MARKUPS.filter(({ sign }) => sign.test(text));
  return (found.length > 1 && found.find(({ sign }) => text.trimStart().search(sign) === 0)) || found[0];
}

/**
 * Parts a model's text into its thinking and its answer. Thinking is what lies within think tags, or a model family's
 * marks of the kind; before a closing one that nothing opened (a chat template can supply the opening one); or after
 * an opening one that never closes.
 * @example splitThinking('<think>maybe 42') // { thinking: 'maybe 42', answer: '' }
 */
export function splitThinking(written: string): { readonly thinking: string; readonly answer: string } {
  const { marks, framing } = markupOf(written) ?? {};
  if (!marks) return { thinking: '', answer: written };
  const text = framing ? written.replace(framing, '') : written;
  const thoughts: string[] = [];
  let answer = '';
  let inside = false;
  let from = 0;
  for (const { 0: mark, 1: opener, index } of text.matchAll(marks)) {
    const before = text.slice(from, index);
    const opens = opener !== undefined;
    if (inside) thoughts.push(before);
    else answer += before;
    if (!opens && !inside) {
      thoughts.push(answer);
      answer = '';
    }
    inside = opens;
    from = index + mark.length;
  }
  if (inside) thoughts.push(text.slice(from));
  else answer += text.slice(from);
  return { thinking: thoughts.join('\n').trim(), answer };
}

/** What a text says after the last of its thinking. Undefined if that never ends. */
export function afterThinking(written: string): string | undefined {
  const { marks, framing } = markupOf(written) ?? {};
  if (!marks) return written;
  const text = framing ? written.replace(framing, '') : written;
  let last: RegExpExecArray | undefined;
  for (const mark of text.matchAll(marks)) last = mark;
  if (!last) return text;
  return last[1] === undefined ? text.slice(last.index + last[0].length) : undefined;
}
