/** Finds the code in a reply. */
import { isMessage, textOf } from '../../contract/items.ts';
import type { ModelResponse } from '../../contract/wire.ts';

/** All the text of a reply's messages, as it was written. */
export const outputText = ({ output }: ModelResponse): string =>
  output.map((item) => (isMessage(item) && item.role === 'assistant' ? textOf(item.content) : '')).join('');

interface Block {
  /** The word after the opening fence, in lower case. */
  readonly language: string;
  readonly code: string;
}

const FENCE = /^([ \t]*)(`{3,}|~{3,})[ \t]*([^\s`]*)[^`]*$/;
/** A model may open a block at the end of a sentence. */
const LATE_FENCE = /[^`](`{3,})([\w+#]+)[ \t]*$/;

/** The reply's closed blocks. A block that the reply ends within was cut off, and is none. */
function blocksIn(reply: string): Block[] {
  const blocks: Block[] = [];
  let open: { indent: string; fence: string; language: string; lines: string[] } | undefined;
  for (const line of reply.split(/\r?\n/)) {
    const [, indent = '', fence = '', language = ''] = FENCE.exec(line) ?? [];
    if (!open) {
      const late = fence ? undefined : LATE_FENCE.exec(line.slice(-100));
      if (fence || late)
        open = { indent, fence: late?.[1] ?? fence, language: (late?.[2] ?? language).toLowerCase(), lines: [] };
    } else if (fence.startsWith(open.fence) && !language && indent.length < open.indent.length + 4) {
      blocks.push({ language: open.language, code: open.lines.join('\n') });
      open = undefined;
    } else open.lines.push(line.startsWith(open.indent) ? line.slice(open.indent.length) : line);
  }
  // Some close the last block at the end of its last line.
  const rest = open?.lines.join('\n').trimEnd();
  if (open && rest?.endsWith(open.fence))
    blocks.push({ language: open.language, code: rest.slice(0, -open.fence.length) });
  return blocks;
}

export const defines = (code: string, name: string): boolean =>
  code.split('\n').some((line) => /^(?:async +)?def +([^\s(]+)/.exec(line)?.[1] === name);

/**
 * The code that a reply submits: its last block in the language, else its last unnamed one. For a task that asks for a
 * function, the last that defines it comes first, since an example of its use often follows. A reply with no fence at
 * all is taken whole.
 */
export function codeIn(reply: string, languages: readonly string[], name?: string): string | undefined {
  if (!/```|~~~/.test(reply)) return reply.trim() ? reply : undefined;
  const blocks = blocksIn(reply).filter(({ code }) => code.trim() !== '');
  const [named, unnamed] = [
    blocks.filter(({ language }) => languages.includes(language)),
    blocks.filter(({ language }) => !language),
  ];
  const defining = name ? [...unnamed, ...named].filter(({ code }) => defines(code, name)) : [];
  return (defining.at(-1) ?? named.at(-1) ?? unnamed.at(-1))?.code;
}
