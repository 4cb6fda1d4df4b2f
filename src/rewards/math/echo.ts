import { Budget, OverBudget } from './budget.ts';
import { Comparison } from './compare/compare.ts';
import { isEvaluated, isPlainNumber } from './compare/evaluated.ts';
import { itemsOf } from './compare/items.ts';
import { isLabel, toItem } from './compare/labels.ts';
import { findMentions } from './extract/mentions.ts';
import { splitSentences } from './extract/sentences.ts';
import { read } from './read/read.ts';
import { childrenOf, formOf, hasVariable, type Node, some, withoutUnit } from './read/tree.ts';

/** How much of the end of a question is searched, and how many of its last expressions. */
const TAIL = 4000;
const MAX_EXPRESSIONS = 40;
/** The place left for the result, as in `7 + 8 = ?`. */
const BLANK = /=(?:[\s?_.{}()~]|\\(?:[_,; ]|q?quad|square|Box|underline|hspace\{\w*\}|text|boxed))*$/;
const CONVERTS =
  /\b(?:as|to|into|in) (?:an? |its )?(?:\w+ )?(?:decimal|fraction|percent|percentage|mixed number|scientific notation|standard (?:form|notation))\b/i;

const isAtom = (node: Node): boolean => childrenOf(node).length === 0 || isPlainNumber(node);
const leafCount = (node: Node): number => childrenOf(node).reduce((sum, child) => sum + leafCount(child), 0) || 1;

/** The expressions that a question writes out, last first. */
function expressionsIn(question: string): Node[] {
  return splitSentences(question.slice(-TAIL), Number.POSITIVE_INFINITY, false)
    .flatMap(({ chunks }) => findMentions(chunks).found)
    .slice(-MAX_EXPRESSIONS)
    .reverse()
    .flatMap(({ text }) => {
      const reading = read(text.replace(BLANK, '').replace(/[?.,\s]+$/, ''));
      return 'node' in reading ? reading.node : [];
    });
}

/** Whether `part` stands in `node`, if only among further terms or factors. */
function contains(node: Node, part: Node): boolean {
  const isChain = part.kind === 'apply' && (part.name === 'add' || part.name === 'mul');
  return some(node, (each) => {
    if (!isChain || each.kind !== 'apply' || each.name !== part.name) return formOf(each) === formOf(part);
    const unused = each.args.map(formOf);
    return part.args.map(formOf).every((form) => unused.includes(form) && unused.splice(unused.indexOf(form), 1));
  });
}

/** Whether an equation or inequality has its unknown alone, as `x = 7` and `1 < x < 3` have. */
function isSolved(node: Node): boolean {
  if (node.kind === 'list') return node.args.every(isSolved);
  if (node.kind !== 'relation' || toItem(node).label) return true;
  const varying = node.args.filter(hasVariable);
  return varying.length <= 1 && varying.every(isLabel);
}

/** Whether `answer` is as far from `gold` as `posed` is, given that all three are equal. */
function leavesUndone(posed: Node, answer: Node, gold: Node): boolean {
  if (posed.kind === 'relation' && !isSolved(posed) && isSolved(gold)) return !isSolved(answer);
  if (contains(answer, posed)) return !contains(gold, posed);
  return !hasVariable(posed) && !isEvaluated(answer, gold) && leafCount(answer) >= leafCount(posed);
}

/** Whether the only number of a question, which asks for it in another notation, comes back in the same one. */
function isUnconverted(question: string, answer: Node): boolean {
  if (!CONVERTS.test(question.slice(-TAIL))) return false;
  const [only, second] = expressionsIn(question).filter((node) => some(node, ({ kind }) => kind === 'number'));
  return only !== undefined && !second && formOf(only) === formOf(answer);
}

/**
 * Whether an answer that equals the gold only hands the question back: the question writes out something that equals
 * the gold, so its task is to work that out, and the answer has not done so.
 */
export function echoes(question: string, answer: Node, gold: Node): boolean {
  const [given, wanted] = [withoutUnit(toItem(answer).value), withoutUnit(toItem(gold).value)];
  // `15 = 7 + 8` and `\sqrt2 \approx 1.41421` have the result at their other end.
  const ends = answer.kind === 'relation' && given.kind !== 'relation' ? [answer.args[0], answer.args.at(-1)] : [];
  if ([given, ...ends].some((end) => end && formOf(withoutUnit(end)) === formOf(wanted))) return false;
  if (isPlainNumber(given)) return isUnconverted(question, given);
  if (itemsOf(answer).every(({ value }) => isAtom(value))) return false;
  const comparison = new Comparison(new Budget());
  const equalsGold = (posed: Node): boolean => {
    try {
      return formOf(posed) === formOf(given) || comparison.same(gold, posed);
    } catch (error) {
      if (error instanceof OverBudget) return false;
      throw error;
    }
  };
  const posed = expressionsIn(question)
    .flatMap((node) => (node.kind === 'relation' ? [node, ...node.args] : node))
    .map(withoutUnit)
    .filter((node) => !isAtom(node));
  // A question that shows the gold too asks for a choice, and not for working.
  if (posed.some((node) => formOf(node) === formOf(wanted))) return false;
  return posed.some((node) => leavesUndone(node, given, wanted) && equalsGold(node));
}
