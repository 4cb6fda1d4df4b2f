/** Markdown as elements. Nothing is ever parsed as HTML, and links and images stay the text that they were. */
import markdownIt, { type Token } from 'markdown-it';
import { type ComponentChild, type ComponentChildren, h } from 'preact';
import { marked } from '../found.tsx';
import { Formula } from './formula.tsx';
import { highlighted } from './highlight.tsx';
import { mathRules } from './math-rules.ts';

export { highlighted };

const parser = markdownIt().disable(['link', 'image', 'autolink', 'reference', 'entity', 'lheading']).use(mathRules);

/** Joins neighbouring texts, so that a phrase is found across a line break. */
function append(children: ComponentChild[], ...added: ComponentChild[]): void {
  for (const child of added) {
    if (typeof child === 'string' && typeof children.at(-1) === 'string') children[children.length - 1] += child;
    else children.push(child);
  }
}

/** Undefined if the phrase is in the text, and typesetting would part it. */
export function typeset(text: string, phrase: RegExp | undefined): ComponentChildren | undefined {
  let found = false;
  const holds = (source: string): boolean => {
    const own = phrase?.test(source) ?? false;
    found ||= own;
    return own;
  };
  const withMarks = (children: readonly ComponentChild[]): ComponentChildren[] =>
    children.map((child) => (typeof child === 'string' && holds(child) ? marked(child, phrase) : child));

  const leaf = ({ type, content, markup, info }: Token): ComponentChild => {
    if (type === 'softbreak' || type === 'hardbreak') return '\n';
    if (type === 'hr') return <hr />;
    if (type === 'code_inline') return <code>{withMarks([content])}</code>;
    if (type === 'math')
      return holds(markup) ? (
        <code>{marked(markup, phrase)}</code>
      ) : (
        <Formula tex={content} source={markup} display={info !== ''} />
      );
    if (type !== 'fence' && type !== 'code_block') return content;
    const [language = ''] = info.trim().split(/\s/);
    return (
      <pre class="code">
        <code>{holds(content) ? marked(content, phrase) : highlighted(content, language)}</code>
      </pre>
    );
  };

  const close = (opener: Token, children: ComponentChild[], siblings: ComponentChild[]): void => {
    const { tag, markup, hidden } = opener;
    const [before, start] = [siblings.at(-1), opener.attrGet('start')];
    // `__init__` and `2*3*4` are not emphasis.
    if (markup.startsWith('_') || (tag === 'em' && typeof before === 'string' && /[\w)]$/.test(before)))
      append(siblings, markup, ...children, markup);
    else if (hidden) append(siblings, ...children);
    // A reply's headings rank below the page's.
    else siblings.push(h(tag.replace(/^h[1-3]$/, 'h4'), start !== null ? { start } : null, withMarks(children)));
  };

  const top: ComponentChild[] = [];
  const open: { opener: Token; children: ComponentChild[] }[] = [];
  for (const token of parser.parse(text, {}).flatMap((each) => each.children ?? [each])) {
    const closed = token.nesting < 0 ? open.pop() : undefined;
    const siblings = open.at(-1)?.children ?? top;
    if (closed) close(closed.opener, closed.children, siblings);
    else if (token.nesting > 0) open.push({ opener: token, children: [] });
    else append(siblings, leaf(token));
  }
  return found || !phrase?.test(text) ? top : undefined;
}
