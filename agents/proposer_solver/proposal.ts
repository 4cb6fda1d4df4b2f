import { parseJson } from 'ng-gym';

export interface Proposal {
  readonly problem: string;
  /** An integer, as text, so that a long one stays exact. */
  readonly answer: string;
}

const MOST_TRIES = 200;
/** An escape that is meant as JSON, or else a backslash of LaTeX: `\frac` and `\times` parse, but as control codes. */
const BACKSLASH = /\\(?:["\\/]|u[\da-fA-F]{4}|n(?!(?:eq?|u|ot|otin|abla|mid)\b)|[rt](?![a-z]))|\\/g;

function parsed(text: string): Record<string, unknown> | undefined {
  try {
    const mended = text.replace(BACKSLASH, (match) => (match.length > 1 ? match : '\\\\'));
    return parseJson(mended) as Record<string, unknown>;
  } catch {
    return undefined;
  }
}

/** The last JSON object with a `problem`, if that is a text and its `answer` an integer. */
export function proposalIn(text: string): Proposal | undefined {
  const starts = [...text.matchAll(/\{\s*"/g)].slice(-MOST_TRIES).reverse();
  for (const { index } of starts) {
    const rest = text.slice(index);
    for (const end of [...rest.matchAll(/\}(?=[\s`$.*_<]|$)/g)].slice(-MOST_TRIES)) {
      const object = parsed(rest.slice(0, end.index + 1));
      if (!object || !('problem' in object)) continue;
      const { problem, answer } = object;
      const whole = typeof answer === 'bigint' || Number.isSafeInteger(answer);
      return whole && typeof problem === 'string' && problem.trim() ? { problem, answer: String(answer) } : undefined;
    }
  }
  return undefined;
}
