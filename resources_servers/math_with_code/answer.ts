import { afterThinking, isMessage, isObject, type ModelResponse, parseOr, textOf } from 'ng-gym';
import { checkGold, gradeMath } from 'ng-gym/math';

const BOX = '\\boxed{';
const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

function lastBox(text: string): string | undefined {
  const start = text.lastIndexOf(BOX);
  for (let at = start + BOX.length, depth = 1; start >= 0 && at < text.length; at++) {
    depth += Number(text[at] === '{') - Number(text[at] === '}');
    if (depth === 0) return text.slice(start + BOX.length, at).trim() || undefined;
  }
  return undefined;
}

/** The last box in a message, outside the thinking; else the last that the code printed. */
export function boxedIn({ output }: ModelResponse): string | undefined {
  const said = output.flatMap((item) =>
    isMessage(item) && item.role === 'assistant' ? (afterThinking(textOf(item.content)) ?? '') : [],
  );
  const printed = output.flatMap((item) => {
    const text = item.type === 'function_call_output' ? textOf(item.output) : '';
    const result = parseOr(text);
    return isObject(result) ? String(result.stdout ?? '') : text;
  });
  return [...printed, ...said].map(lastBox).findLast(Boolean);
}

/** Without the delimiters that many of the data's answers have. */
export function bare(text: string): string {
  const unwrap = (whole: string, wrapper: RegExp): string => wrapper.exec(whole)?.[1]?.trim() ?? whole;
  return [/^\\\((.*)\\\)$/s, /^\$(.*)\$$/s, /^\\text\{([^{}]*)\}$/s].reduce(unwrap, text.trim()).replace(/\s+/g, ' ');
}

/** As text, as numbers within a millionth, or by the math grader. */
export function isRight(answer: string, expected: string, question: string): boolean {
  const [given, gold] = [bare(answer), bare(expected)];
  if (given === gold) return true;
  if (NUMBER.test(given) && NUMBER.test(gold) && Math.abs(Number(gold)) <= Number.MAX_SAFE_INTEGER) {
    // A margin that grew with a whole number would let its neighbours pass.
    const scale = Number.isInteger(Number(gold)) ? 1 : Math.max(1, Math.abs(Number(gold)));
    if (Math.abs(Number(given) - Number(gold)) < 1e-6 * scale) return true;
  }
  return !checkGold(gold) && gradeMath(`${BOX}${given}}`, gold, { requireBoxed: true, question }).reward === 1;
}
