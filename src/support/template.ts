import { suggest } from './nearest.ts';

/** Fills its placeholders in one pass, so that a value which looks like a placeholder stays text. */
export interface Template {
  /** The placeholders that it uses. */
  readonly names: ReadonlySet<string>;
  fill(values: Readonly<Record<string, string>>): string;
  /** The same text in pieces. `askJudge` and `withJoined` take these, and then encode a repeated piece only once. */
  parts(values: Readonly<Record<string, string>>): readonly string[];
}

const PIECE = /\{\{|\}\}|\{([A-Za-z_][\w.]*)\}/g;

/**
 * Reads a template in the style of Python's `str.format`: `{name}` is a placeholder, `{{` and `}}` are braces.
 * With `allowed`, any other placeholder throws.
 * @example compileTemplate('Q: {question}', ['question']).fill({ question: 'why $& {not}?' })
 */
export function compileTemplate(text: string, allowed?: readonly string[]): Template {
  const parts: { readonly before: string; readonly name: string }[] = [];
  let literal = '';
  let from = 0;
  for (const { 0: piece, 1: name, index } of text.matchAll(PIECE)) {
    literal += text.slice(from, index);
    from = index + piece.length;
    if (name === undefined) {
      literal += piece[0];
      continue;
    }
    if (allowed && !allowed.includes(name)) {
      throw new Error(`{${name}} is no placeholder (write {{${name}}} for the text itself); ${suggest(name, allowed)}`);
    }
    parts.push({ before: literal, name });
    literal = '';
  }
  const tail = literal + text.slice(from);
  const partsOf: Template['parts'] = (values) => {
    const filled: string[] = [];
    for (const { before, name } of parts) filled.push(before, values[name] ?? '');
    filled.push(tail);
    return filled;
  };
  return {
    names: new Set(parts.map(({ name }) => name)),
    parts: partsOf,
    fill: (values) => partsOf(values).join(''),
  };
}
