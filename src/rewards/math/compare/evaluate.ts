import { type Arithmetic, I, isExact, ONE, UNDEFINED, type Value, ZERO } from '../number/arithmetic.ts';
import { BINARY, UNARY } from '../number/functions.ts';
import { fraction, integer } from '../number/rational.ts';
import { type Apply, formOf, isSymbol, type Node, some } from '../read/tree.ts';

/** Gives a value to each variable and opaque term, by name. */
export type Point = (name: string) => Value;

const TAKES_ANGLE = new Set(['sin', 'cos', 'tan', 'cot', 'sec', 'csc']);

/** Computes the value of an expression at one point. It throws `UNDEFINED` where there is none. */
export class Evaluator {
  private readonly math: Arithmetic;
  private readonly point: Point;
  private readonly logBase: Value | undefined;
  private readonly bound = new Map<string, Value>();
  private inAngle = false;

  /** `logBase` is the base of a bare `\log`; without one it is natural. */
  constructor(math: Arithmetic, point: Point, logBase?: Value) {
    this.math = math;
    this.point = point;
    this.logBase = logBase;
  }

  value(node: Node): Value {
    const { math } = this;
    math.budget.spend(2);
    switch (node.kind) {
      case 'number':
        return math.literal(node.value);
      case 'symbol':
        return this.named(node.name);
      case 'text':
        return this.named(node.name.length === 1 ? node.name : `"${node.name.toLowerCase()}"`);
      case 'quantity': {
        const amount = this.value(node.args[0]);
        const isAngle = this.inAngle && node.name === 'deg';
        return isAngle ? math.multiply(amount, math.divide(math.pi(), integer(180))) : amount;
      }
      case 'apply':
        return this.applied(node);
      default:
        return this.opaque(node);
    }
  }

  private opaque(node: Node): Value {
    const form = formOf(node);
    this.math.budget.spend(form.length >> 4);
    return this.point(form);
  }

  private named(name: string): Value {
    const bound = this.bound.get(name);
    if (bound) return bound;
    if (name === 'pi') return this.math.pi();
    if (name === 'e') return this.math.exp(ONE);
    if (name === 'infty' || name === '...') throw UNDEFINED;
    this.math.budget.spend(4 + (name.length >> 4));
    return name === 'i' ? I : this.point(name);
  }

  private applied(node: Apply): Value {
    const { math } = this;
    const { name, args } = node;
    const [first, second] = args;
    if (!first) return this.opaque(node);
    if (name === 'sum' || name === 'prod') return this.series(node) ?? this.opaque(node);
    if (name === 'pow' && second && isSymbol(first, 'e')) return math.exp(this.value(second));
    if (name === 'percent') return math.multiply(this.value(first), fraction(1n, 100n));
    if (name === 'log' && !second) {
      const natural = math.log(this.value(first));
      return this.logBase ? math.divide(natural, math.log(this.logBase)) : natural;
    }
    const unary = second ? undefined : UNARY.get(name);
    if (unary) {
      const outer = this.inAngle;
      this.inAngle ||= TAKES_ANGLE.has(name);
      const argument = this.value(first);
      this.inAngle = outer;
      return unary(math, argument);
    }
    const binary = second ? BINARY.get(name) : undefined;
    if (binary) return args.map((arg) => this.value(arg)).reduce((x, y) => binary(math, x, y));
    return name.startsWith('call ') ? this.call(node) : this.opaque(node);
  }

  /** An unknown function gives one arbitrary value for each list of arguments. */
  private call(node: Apply): Value {
    const keys = node.args.map((arg) => {
      const value = this.value(arg);
      return isExact(value) && value.d < 2n ** 64n ? `${value.n.toString(16)}/${value.d}` : formOf(arg);
    });
    const key = `${node.name}(${keys.join()})`;
    this.math.budget.spend(key.length >> 4);
    return this.point(key);
  }

  /** A finite sum or product, term by term. One that is infinite or has indexed terms stays opaque. */
  private series({ name, args: [lower, upper, body] }: Apply): Value | undefined {
    const { math } = this;
    if (lower?.kind !== 'relation' || lower.ops.join() !== '=' || !upper || !body) return undefined;
    const [index, start] = lower.args;
    if (index?.kind !== 'symbol' || !start || isSymbol(upper, 'infty') || isSymbol(upper, 'none')) return undefined;
    const isIndexed = (node: Node): boolean => node.kind === 'symbol' && node.name.includes('_');
    const isOpaque = (node: Node): boolean => {
      math.budget.spend(1);
      return isIndexed(node) || (node.kind === 'apply' && /int$|^lim$|^subscript$/.test(node.name));
    };
    if (some(body, isOpaque)) return undefined;
    const [from, to] = [math.wholeNumber(this.value(start)), math.wholeNumber(this.value(upper))];
    if (from === undefined || to === undefined || to < from) throw UNDEFINED;
    const outer = this.bound.get(index.name);
    let total: Value = name === 'sum' ? ZERO : ONE;
    for (let k = from; k <= to; k++) {
      this.bound.set(index.name, integer(k));
      total = name === 'sum' ? math.add(total, this.value(body)) : math.multiply(total, this.value(body));
    }
    if (outer) this.bound.set(index.name, outer);
    else this.bound.delete(index.name);
    return total;
  }
}
