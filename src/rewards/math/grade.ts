import { Budget, OverBudget } from './budget.ts';
import { Comparison } from './compare/compare.ts';
import { isEvaluated } from './compare/evaluated.ts';
import { isPlural, isSingleValue } from './compare/items.ts';
import { toItem } from './compare/labels.ts';
import { withoutRestatement } from './compare/restated.ts';
import { echoes } from './echo.ts';
import { type ExtractOptions, extract } from './extract/extract.ts';
import { type GoldOptions, readGold } from './gold.ts';
import { read } from './read/read.ts';
import { formOf, type Node, some } from './read/tree.ts';
import { UnreadableGoldError, type Verdict } from './verdict.ts';

export interface MathOptions extends ExtractOptions, GoldOptions {
  /** Refuse an answer that leaves more arithmetic undone than the gold, so that boxing the question earns nothing. */
  readonly requireEvaluated?: boolean;
  /** The problem as it was posed. An answer that only hands back an expression from it scores 0. */
  readonly question?: string;
}

const HEDGES = {
  denied: 'the value is denied',
  doubted: 'the value is offered only as a possibility',
  range: 'the answer is a range or a bound',
};
const MATCHES = 'the answer equals the gold';
/** The reason of a verdict on an answer that equals the gold, but only hands the question back. */
export const REPEATS_QUESTION = 'the answer only repeats the question';

/** The answer read with letters such as the `m` of `5 m` taken for units, if that makes a difference. */
function unitReading(source: string, node: Node): Node | undefined {
  const loose = /[\d})] ?(?:\\[,; ])? ?(?:[a-zA-Z]|\\Omega)/.test(source) ? read(source, true) : undefined;
  if (!loose || !('node' in loose) || formOf(loose.node) === formOf(node)) return undefined;
  // Inside a calculation the letter is a variable: `30 m + 10` is not 40.
  const hasOperandUnit = (part: Node): boolean =>
    part.kind === 'apply' && part.name !== 'ratio' && part.args.some(({ kind }) => kind === 'quantity');
  return some(toItem(loose.node).value, hasOperandUnit) ? undefined : loose.node;
}

/** Compares a bare answer with a gold that has been read, and gives the reason for the verdict. */
function judge(answer: string, gold: string, goldNode: Node, options: MathOptions, budget: Budget): string {
  // The gold's own text is right, even where a comma in prose was taken for a decimal mark.
  if (answer.replace('{,}', ',') === gold.trim()) return MATCHES;
  let reading = read(answer);
  try {
    const once = withoutRestatement(answer, budget);
    // A gold that is written with the same restatement is matched as it stands.
    const isAsGold = once && 'node' in reading && formOf(reading.node) === formOf(goldNode);
    if (once && !isAsGold && isSingleValue(toItem(goldNode).value)) reading = { node: once };
    if (!('node' in reading)) return `the answer cannot be read: ${reading.problem}`;
    const comparison = new Comparison(budget);
    let node: Node | undefined = reading.node;
    if (!comparison.same(goldNode, node)) {
      const hasUnit = some(node, ({ kind }) => kind === 'quantity');
      const looseGold = hasUnit ? unitReading(gold, goldNode) : undefined;
      node = looseGold ? node : unitReading(answer, node);
      if (!node || !comparison.same(looseGold ?? goldNode, node)) {
        const isPastBound = reading.node.kind === 'raw' || goldNode.kind === 'raw';
        return isPastBound
          ? 'the answer differs in form from the gold, and values cannot be compared'
          : 'the answer differs from the gold';
      }
    }
    if (options.question && echoes(options.question, node, goldNode)) return REPEATS_QUESTION;
    return options.requireEvaluated && !isEvaluated(node, goldNode) ? 'the answer is not evaluated' : MATCHES;
  } catch (error) {
    if (error instanceof OverBudget)
      return `the answer differs in form from the gold, and is past a bound: ${error.message}`;
    throw error;
  }
}

/** `gradeMath` on a budget that the caller can inspect. */
export function gradeWithin(response: string, gold: string, options: MathOptions, budget: Budget): Verdict {
  const reading = readGold(gold, options);
  if (reading.problem !== undefined) throw new UnreadableGoldError(gold, reading.problem);
  const found = extract(response, options);
  if ('missing' in found) return { reward: 0, extracted_answer: null, reason: `no answer: ${found.missing}` };
  const { text, hedge } = found;
  if (hedge && (hedge === 'denied' || !isPlural(reading.node) || !/\\text\{ (?:or|and) \}|,/.test(text))) {
    return { reward: 0, extracted_answer: text, reason: `hedged: ${HEDGES[hedge]}` };
  }
  // A reply may keep the gold's decimal comma.
  const reason = judge(text === reading.written ? reading.text : text, reading.text, reading.node, options, budget);
  return { reward: reason === MATCHES ? 1 : 0, extracted_answer: text, reason };
}

/**
 * Scores a free-text response against a gold: bare LaTeX, or a worked solution that marks its answer.
 *
 * @throws {UnreadableGoldError} if the gold cannot be read.
 * @example
 * gradeMath('So the answer is $\\boxed{0.5}$.', '\\frac{1}{2}');
 * // { reward: 1, extracted_answer: '0.5', reason: 'the answer equals the gold' }
 */
export function gradeMath(response: string, gold: string, options: MathOptions = {}): Verdict {
  return gradeWithin(response, gold, options, new Budget());
}

/**
 * What is wrong with a gold answer, or `undefined` if `gradeMath` can use it.
 *
 * @example
 * checkGold('\\frac{1}{'); // 'a brace is not closed'
 */
export function checkGold(gold: string, options: GoldOptions = {}): string | undefined {
  return readGold(gold, options).problem;
}

/** One number with a comma that groups no thousands, perhaps with a label, a currency or a unit. */
const COMMA_NUMBER = /^(?:[^,=]{1,20}=)?[^\d,([{]{0,8}(?:\d+|\d{1,3}(?:[. ]\d{3})+),\d+(?:[^\d,]|\^\{?\d){0,40}$/;

/**
 * Advice on a gold that can be read, but perhaps not as its author meant; else `undefined`. The text is the same for
 * every gold with the same doubt.
 *
 * @example
 * goldWarning('2,5'); // 'a gold such as 2,5 or 1.234,5 is read as a list of two numbers; …'
 */
export function goldWarning(gold: string): string | undefined {
  if (!gold.includes(',') || !COMMA_NUMBER.test(gold.trim())) return undefined;
  const reading = read(gold);
  return 'node' in reading && reading.node.kind === 'list'
    ? 'a gold such as 2,5 or 1.234,5 is read as a list of two numbers; for a decimal write 2.5 or 1234.5, and for a list put a space after the comma'
    : undefined;
}

/**
 * The answer that a response commits to, or `null` if it has none or hedges.
 *
 * @example
 * extractAnswer('The total is **42**.'); // '42'
 */
export function extractAnswer(response: string, options: ExtractOptions = {}): string | null {
  const found = extract(response, options);
  return 'missing' in found || found.hedge ? null : found.text;
}

/**
 * Whether two bare answers are equal, in either order. One that cannot be read equals nothing.
 *
 * @example
 * equivalent('x \\ge 2', '[2, \\infty)'); // true
 */
export function equivalent(a: string, b: string): boolean {
  const matches = (gold: string, answer: string): boolean => {
    const reading = read(gold);
    return 'node' in reading && judge(answer, gold, reading.node, {}, new Budget()) === MATCHES;
  };
  return matches(a, b) || matches(b, a);
}
