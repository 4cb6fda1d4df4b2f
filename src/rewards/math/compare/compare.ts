import type { Budget } from '../budget.ts';
import { gcd } from '../number/rational.ts';
import { decimalNode } from '../read/literals.ts';
import { apply, argumentsOf, formOf, isWhole, type Node, whole, withoutUnit } from '../read/tree.ts';
import { unitsAgree } from '../read/units.ts';
import { asTuple, isSingleValue, itemsOf, labelsOf, stemOf } from './items.ts';
import { asEquation, type Item, labelKey } from './labels.ts';
import { asMatrix } from './matrices.ts';
import { infinitude, isRealSet, sameRealSet } from './real-sets.ts';
import { linksOf, sameLink } from './relations.ts';
import { sameValue } from './values.ts';

const isSet = (node: Node): boolean =>
  (node.kind === 'list' && node.name === 'set') || (node.kind === 'relation' && node.args.some(isSet));
const isScalar = ({ kind }: Node): boolean =>
  kind === 'number' || kind === 'symbol' || kind === 'apply' || kind === 'text';

/** The letters of a word, or of a product that was written like one. */
function spelling(node: Node): string | undefined {
  if (node.kind === 'text' || node.kind === 'symbol')
    return node.name.toLowerCase().replace(/^(no ?(?:real ?)?(?:solution|root))s$/, '$1');
  const letters = argumentsOf(node, 'mul')?.map(spelling);
  return letters?.every(Boolean) ? letters.join('') : undefined;
}

/** The terms of a ratio. `7:32` is one too, unless it looks more like a time of day. */
function ratioTerms(node: Node): readonly Node[] | undefined {
  if (node.kind !== 'clock') return argumentsOf(node, 'ratio');
  const [, left, right] = /^(\d+):([1-5][1-46-9])$/.exec(node.time) ?? [];
  if (!left || !right || node.meridiem || gcd(BigInt(left), BigInt(right)) !== 1n) return undefined;
  return [decimalNode(left), decimalNode(right)];
}

/** The cells of a tuple, a row vector or a column vector. */
function vectorCells(node: Node): readonly Node[] | undefined {
  if (node.kind === 'tuple') return node.name === '(]' || node.name === '[)' ? undefined : node.args;
  return node.kind === 'matrix' && (node.columns === 1 || node.columns === node.args.length) ? node.args : undefined;
}

/** The coordinates of a named point, such as `P(2,3)`. */
function coordinatesOf(node: Node): Node | undefined {
  if (node.kind !== 'apply') return undefined;
  // C(5,2) may be a number of combinations.
  if (/^call [ABD-Z]$/.test(node.name) && node.args.length > 1) return { kind: 'tuple', name: '()', args: node.args };
  const [name, tuple, extra] = argumentsOf(node, 'mul') ?? [];
  return name?.kind === 'symbol' && /^[A-Z]/.test(name.name) && tuple?.kind === 'tuple' && !extra ? tuple : undefined;
}

/** Decides whether an answer is the gold. In every method the gold comes first. */
export class Comparison {
  private readonly budget: Budget;

  constructor(budget: Budget) {
    this.budget = budget;
  }

  same(gold: Node, answer: Node): boolean {
    if (formOf(gold) === formOf(answer)) return true;
    this.budget.spend(10 + ((formOf(gold).length + formOf(answer).length) >> 1));
    if (gold.kind === 'option' || answer.kind === 'option') return this.sameOption(gold, answer);
    if (isRealSet(gold) || isRealSet(answer)) {
      if (sameRealSet(gold, answer, this.budget, (x, y) => this.sameItemValue(x, y))) return true;
    }
    if (isSingleValue(gold) && isSingleValue(answer)) return this.sameItemValue(gold, answer);
    const wanted = itemsOf(gold);
    const given = itemsOf(answer);
    this.budget.spend(4 * (wanted.length + given.length));
    const disjoins = (node: Node): boolean => node.kind === 'list' && node.name === 'or';
    const areConditions =
      wanted.length > 1 && wanted.every(({ value }) => value.kind === 'relation' && value.ops[0] !== '=');
    const conjoins = (node: Node): boolean => node.kind === 'list' && node.name === 'and';
    if (areConditions && ((disjoins(gold) && conjoins(answer)) || (conjoins(gold) && disjoins(answer)))) return false;
    if (wanted.length === 1 && given.length > 1 && this.listMatchesTuple(answer, given, wanted, true)) return true;
    if (given.length === 1 && wanted.length > 1 && this.listMatchesTuple(gold, wanted, given, false)) return true;
    return this.sameItems(wanted, given, isSet(gold));
  }

  private sameOption(gold: Node, answer: Node): boolean {
    if (gold.kind === 'option' && answer.kind === 'option') {
      return gold.name.toLowerCase() === answer.name.toLowerCase() && this.same(gold.args[0], answer.args[0]);
    }
    const [option, other] = gold.kind === 'option' ? [gold, answer] : [answer, gold];
    if (option.kind !== 'option') return false;
    const letter = spelling(other);
    if (letter && /^[a-e]$/.test(letter)) return letter === option.name.toLowerCase();
    if (letter === option.name.toLowerCase()) return true;
    return option === gold ? this.same(option.args[0], answer) : this.same(gold, option.args[0]);
  }

  private listMatchesTuple(list: Node, items: Item[], [other]: Item[], listIsAnswer: boolean): boolean {
    const isWrittenOut =
      list.kind === 'list' && list.name !== 'set' && list.name !== 'or' && list.args.length === items.length;
    if (!other || !isWrittenOut || isRealSet(other.value) || !vectorCells(other.value)) return false;
    return listIsAnswer ? this.sameItem(other, asTuple(items)) : this.sameItem(asTuple(items), other);
  }

  private sameItems(wanted: Item[], given: Item[], isSet: boolean): boolean {
    const stems = (items: Item[]): number => new Set(items.flatMap(({ label }) => (label ? [stemOf(label)] : []))).size;
    const goldLabels = labelsOf(wanted).length;
    const answerLabels = labelsOf(given).length;
    // Only their order can tell which bare value goes with which of several unknowns.
    if ((stems(wanted) > 1 && answerLabels === 0) || (stems(given) > 1 && goldLabels === 0)) {
      return this.pairwise(wanted, given, (a, b) => this.sameItem(a, b));
    }
    const numbersRoots = wanted.length > 1 && Math.min(goldLabels, answerLabels) === 1;
    const match = (a: Item, b: Item): boolean =>
      numbersRoots && a.label && b.label && stemOf(a.label) === stemOf(b.label)
        ? this.sameItemValue(a.value, b.value)
        : this.sameItem(a, b);
    return this.sameMembers(wanted, given, match, isSet, (item) => formOf(asEquation(item)));
  }

  /** Every wanted member must be given, as often as it is wanted; whatever else is given must be a repeat. */
  private sameMembers<T>(
    wanted: readonly T[],
    given: readonly T[],
    match: (a: T, b: T) => boolean,
    isSet: boolean,
    key: (member: T) => string,
  ): boolean {
    const unused = given.map((member) => ({ member, key: key(member) }));
    for (const member of wanted) {
      this.budget.spend(1 + (unused.length >> 3));
      const form = key(member);
      let at = unused.findIndex((other) => other.key === form);
      if (at < 0) at = unused.findIndex((other) => match(member, other.member));
      if (at >= 0) unused.splice(at, 1);
      else if (!isSet || !given.some((other) => match(member, other))) return false;
    }
    return unused.every((extra) => wanted.some((member) => match(member, extra.member)));
  }

  private pairwise<T>(a: readonly T[], b: readonly T[], match: (x: T, y: T) => boolean): boolean {
    return a.length === b.length && a.every((x, at) => match(x, b[at] as T));
  }

  private sameItem(gold: Item, answer: Item): boolean {
    this.budget.spend(2);
    const a = gold.label;
    const b = answer.label;
    if (a && b && labelKey(a) === labelKey(b)) return this.sameItemValue(gold.value, answer.value);
    if (a?.kind === 'tuple' && b?.kind === 'tuple') return this.sameAssignments(gold, answer);
    const isEquation = (item: Item): boolean => item.label !== undefined || item.value.kind === 'relation';
    if (isEquation(gold) && isEquation(answer)) return this.sameItemValue(asEquation(gold), asEquation(answer));
    return this.sameItemValue(gold.value, answer.value);
  }

  /** `(x,y) = (1,2)` against `(y,x) = (2,1)`. */
  private sameAssignments(gold: Item, answer: Item): boolean {
    const split = ({ label, value }: Item): Item[] =>
      (vectorCells(value) ?? [value]).map((cell, at) => ({ label: label && vectorCells(label)?.[at], value: cell }));
    const wanted = split(gold);
    const given = split(answer);
    return wanted.length === given.length && this.sameItems(wanted, given, false);
  }

  private sameItemValue(gold: Node, answer: Node): boolean {
    this.budget.spend(8);
    if (formOf(gold) === formOf(answer)) return true;
    if (isWhole(gold) && isWhole(answer)) return gold.value.n === answer.value.n;
    if (gold.kind === 'quantity' || answer.kind === 'quantity') {
      if (gold.kind === 'quantity' && answer.kind === 'quantity' && !unitsAgree(gold.name, answer.name)) return false;
      const other = gold.kind === 'quantity' ? answer : gold;
      const [unit] = [gold, answer].flatMap((node) => (node.kind === 'quantity' ? [node] : []));
      if (unit && withoutPercent(other) && !withoutPercent(unit.args[0])) return false;
      return this.sameItemValue(withoutUnit(gold), withoutUnit(answer));
    }
    if (gold.kind === 'list' && answer.kind === 'list') return this.same(gold, answer);
    if (gold.kind === 'relation' && answer.kind === 'relation') {
      const wanted = linksOf(gold);
      const given = linksOf(answer);
      const key = ({ left, op, right }: (typeof wanted)[number]): string => formOf(left) + op + formOf(right);
      return this.sameMembers(wanted, given, (a, b) => sameLink(a, b, this.budget), false, key);
    }
    const point = gold.kind === 'tuple' ? coordinatesOf(answer) : undefined;
    if (point) return this.sameCells(gold, point);
    if (gold.kind === 'based' || answer.kind === 'based') return sameDigits(gold, answer) || sameDigits(answer, gold);
    if (gold.kind === 'clock' && answer.kind === 'clock') return false;
    if (answer.kind === 'clock' && answer.meridiem && isWhole(gold)) return answer.time === `${gold.text}:00`;
    if (ratioTerms(gold) || ratioTerms(answer)) return this.sameRatio(gold, answer);
    const a = asMatrix(gold, this.budget);
    const b = asMatrix(answer, this.budget);
    if (!a || !b) return false;
    return isScalar(a) && isScalar(b) ? this.sameScalar(a, b) : this.sameCells(a, b);
  }

  private sameCells(gold: Node, answer: Node): boolean {
    const inOrder = (a: readonly Node[], b: readonly Node[]): boolean => this.pairwise(a, b, (x, y) => this.same(x, y));
    if (gold.kind === 'matrix' && answer.kind === 'matrix') {
      return gold.columns === answer.columns && inOrder(gold.args, answer.args);
    }
    if (gold.kind === 'tuple' && answer.kind === 'tuple' && gold.args.length === 2) {
      const ends = (brackets: string): string => brackets.replace('<>', '()');
      return ends(gold.name) === ends(answer.name) && inOrder(gold.args, answer.args);
    }
    const a = vectorCells(gold);
    const b = vectorCells(answer);
    return a !== undefined && b !== undefined && inOrder(a, b);
  }

  /** Ratios match if they are proportional. One of two terms also matches its quotient. */
  private sameRatio(gold: Node, answer: Node): boolean {
    const terms = (node: Node): readonly Node[] => ratioTerms(node) ?? (isScalar(node) ? [node, whole(1)] : []);
    const shares = ([...all]: readonly Node[]): Node[] => all.map((term) => apply('div', term, apply('add', ...all)));
    const a = terms(gold);
    const b = terms(answer);
    this.budget.spend(a.length * a.length);
    return a.length === b.length && this.pairwise(shares(a), shares(b), (x, y) => sameValue(x, y, this.budget));
  }

  private sameScalar(gold: Node, answer: Node): boolean {
    if (gold.kind === 'text' || answer.kind === 'text') return spelling(gold) === spelling(answer);
    if (infinitude(gold) !== 0 || infinitude(answer) !== 0) return false;
    const a = withoutPercent(gold);
    const b = withoutPercent(answer);
    if (a && b) return sameValue(a, b, this.budget);
    if (!a && !b) return sameValue(gold, answer, this.budget);
    const [amount, bare] = a ? [a, answer] : [b ?? answer, gold];
    const hundredth = apply('mul', amount, apply('pow', whole(10), apply('neg', whole(2))));
    return sameValue(amount, bare, this.budget) || sameValue(hundredth, bare, this.budget);
  }
}

/** The `p` of `p%`. */
function withoutPercent(node: Node): Node | undefined {
  const [negated] = argumentsOf(node, 'neg') ?? [];
  const inner = negated && withoutPercent(negated);
  return inner ? apply('neg', inner) : argumentsOf(node, 'percent')?.[0];
}

/** Whether a numeral with a base is written with the digits of one that has none. */
function sameDigits(based: Node, bare: Node): boolean {
  if (based.kind !== 'based') return false;
  const parts = (argumentsOf(bare, 'mul') ?? [bare]).map((part) => (part.kind === 'text' ? part.name : formOf(part)));
  return based.digits === parts.join('').replace(/^0+(?=[^.])/, '');
}
