/** Teaches markdown-it the ways in which models set off LaTeX. A `math` token's `info` is `display` or empty. */
import type { MarkdownIt, StateBlock, StateInline } from 'markdown-it';

const DISPLAY =
  /\$\$([\s\S]{1,8000}?)\$\$|\\\[([\s\S]{1,8000}?)\\\]|(\\begin\{([a-zA-Z]+\*?)\}[\s\S]{0,8000}?\\end\{\4\})/y;
/** Pandoc's rule for dollars, by which "$5 or $6" is no formula. Spaces within them are allowed around a command. */
const INLINE =
  /\\\(([\s\S]{1,2000}?)\\\)|\$(?!\s)((?:\\.|[^$\\`\n])+?)(?<!\s)\$(?!\w)|\$ ([^$`\n]*[\\^=][^$`\n]*) \$(?!\w)/y;
const BOXED = '\\boxed{';

interface Formula {
  readonly source: string;
  readonly tex: string;
  readonly display: boolean;
}

function matchAt(pattern: RegExp, text: string, at: number): Formula | undefined {
  pattern.lastIndex = at;
  const found = pattern.exec(text);
  return found
    ? { source: found[0], tex: found[1] ?? found[2] ?? found[3] ?? '', display: pattern === DISPLAY }
    : undefined;
}

/** An answer is often boxed outside any formula. An empty box is how a prompt asks for one. */
function boxedAt(text: string, at: number): Formula | undefined {
  if (!text.startsWith(BOXED, at) || text[at + BOXED.length] === '}') return undefined;
  let depth = 0;
  for (const { 0: mark, index } of text.slice(at, at + 2000).matchAll(/\\.|[{}]/g)) {
    depth += Number(mark === '{') - Number(mark === '}');
    const source = text.slice(at, at + index + 1);
    if (mark === '}' && depth === 0) return { source, tex: source, display: false };
  }
  return undefined;
}

function push(state: StateInline | StateBlock, { source, tex, display }: Formula): void {
  Object.assign(state.push('math', '', 0), { content: tex, markup: source, info: display ? 'display' : '' });
}

function inline(state: StateInline, silent: boolean): boolean {
  const { src, pos } = state;
  const formula = matchAt(DISPLAY, src, pos) ?? matchAt(INLINE, src, pos) ?? boxedAt(src, pos);
  if (!formula || pos + formula.source.length > state.posMax) return false;
  if (!silent) push(state, formula);
  state.pos += formula.source.length;
  return true;
}

/** A formula on lines of its own, where a blank line or a leading minus must not start a paragraph or a list. */
function block(state: StateBlock, first: number, end: number, silent: boolean): boolean {
  const start = (state.bMarks[first] ?? 0) + (state.tShift[first] ?? 0);
  const formula = matchAt(DISPLAY, state.src, start);
  // The lines of a quotation begin with a mark that is no part of the formula.
  if (!formula || /\n\s*(?:>|```)/.test(formula.source)) return false;
  const last = first + formula.source.split('\n').length - 1;
  if (last >= end || state.src.slice(start + formula.source.length, state.eMarks[last]).trim()) return false;
  if (silent) return true;
  push(state, formula);
  state.line = last + 1;
  return true;
}

export function mathRules(markdown: MarkdownIt): void {
  markdown.inline.ruler.before('escape', 'math', inline);
  markdown.block.ruler.after('fence', 'math', block, { alt: ['paragraph'] });
}
