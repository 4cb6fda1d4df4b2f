import type { Budget } from '../budget.ts';
import { normalize } from '../read/normalize.ts';
import { read } from '../read/read.ts';
import { apply, argumentsOf, formOf, hasVariable, type Node, symbol, whole, withoutUnit } from '../read/tree.ts';
import { unitNamed } from '../read/units.ts';
import { isSingleValue } from './items.ts';
import { toItem } from './labels.ts';
import { roundsTo, sameValue } from './values.ts';

const MAX_LENGTH = 200;
/** A number alone in closing brackets, or after "or". Tuples and most products fail this at no cost. */
const MAY_RESTATE = /[\s,;~{}](?:\\left)?\((?:i\.e\.,|that is,)?(?:[^(),]|\\,)*\)[}. ]*$|\bor\b[^=<>]*$|i\.e/;
const ROUGHLY = 'approximately|approx\\.?|about|roughly';
const RESTATEMENT = new RegExp(
  String.raw`^(.*[^ ,]),? (?:\( ?(or |=|i\.e\.,?|that is,?)? ?(${ROUGHLY})?([^()]+)\)|(or |i\.e\.,? )(${ROUGHLY})?([^()]+))$`,
);

/** The number that an amount stands for. An angle is taken in radians. */
function amountOf(node: Node): Node {
  if (node.kind !== 'quantity') return node;
  return node.name === 'deg' ? apply('div', apply('mul', node.args[0], symbol('pi')), whole(180)) : node.args[0];
}

function constantIn(text: string): { node: Node; value: Node } | undefined {
  const reading = read(text);
  if (!('node' in reading)) return undefined;
  const { value } = toItem(reading.node);
  const isConstant = isSingleValue(value) && /^(?:number|apply|quantity)$/.test(value.kind) && !hasVariable(value);
  return isConstant ? { node: reading.node, value } : undefined;
}

/** The first value of an answer that says it twice, as `\frac{11}{2} \quad (5.5)` does. `5 (6)` stays a product. */
export function withoutRestatement(answer: string, budget: Budget): Node | undefined {
  if (answer.length > MAX_LENGTH || !MAY_RESTATE.test(answer)) return undefined;
  // Words leave their wrappers so that brackets pair up, and the unit of each part is wrapped again.
  const plain = normalize(answer.replace(/\\(?:text|mathrm)\{([^{}]*)\}/g, ' $1 ').replaceAll('\\,', ' '));
  const match = RESTATEMENT.exec(plain);
  if (!match) return undefined;
  const [first, second] = [match[1], match[4] ?? match[7]].map((part = '') =>
    constantIn(part.trim().replace(/ ([a-zA-Z]{2,}|[mgsh])$/, '\\text{ $1}')),
  );
  if (!first || !second || formOf(first.value) === formOf(second.value)) return undefined;
  const [a, b] = [first.value, second.value];
  const isAlternative = (match[2] ?? match[5]) === 'or ' && !(match[3] ?? match[6]);
  if (a.kind === 'quantity' && b.kind === 'quantity' && a.name !== b.name && a.name !== 'deg' && b.name !== 'deg') {
    // Units are never converted, so the second amount can only be set aside.
    return !isAlternative && unitNamed(a.name) && unitNamed(b.name) ? first.node : undefined;
  }
  if (sameValue(amountOf(a), amountOf(b), budget)) return first.node;
  const [percent] = argumentsOf(b, 'percent') ?? [];
  const exact = percent && !argumentsOf(a, 'percent') ? apply('mul', withoutUnit(a), whole(100)) : withoutUnit(a);
  return !isAlternative && roundsTo(exact, percent ?? withoutUnit(b), budget) ? first.node : undefined;
}
