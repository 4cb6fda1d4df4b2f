import { Failure } from '../../contract/failure.ts';
import { type CharTest, codeBefore, type PlaceTest } from './characters.ts';
import { NO_LOOP, Op, type Program, type Step } from './program.ts';

/** Counted in steps and not in time, so that a busy machine gives the same verdict as an idle one. */
const BUDGET = 20_000_000;
/** The bits for remembering joins. Those that do not fit are tried again, at the budget's cost. */
const MAX_BITS = 2 ** 27;
const FAILED = -1;

/**
 * Runs a program over one text by backtracking, in Python's order. It remembers where it has failed, which makes the
 * work linear in the text unless the pattern has references, look-arounds or atomic groups.
 */
export class Matcher {
  readonly registers: Int32Array;
  readonly #tried: Uint8Array;
  readonly #joins: number;
  /** Pairs: a step and a place to try, or a register (as its complement) and the value to give back to it. */
  readonly #stack: number[] = [];
  /** The bits set by the inner runs now under way. They mean failure only once that run has failed. */
  readonly #trail: number[] = [];
  #left = BUDGET;

  constructor(
    private readonly program: Program,
    private readonly text: string,
    private readonly source: string,
  ) {
    this.registers = new Int32Array(program.registers);
    this.#joins = Math.min(program.joins, Math.floor(MAX_BITS / (text.length + 1)));
    this.#tried = new Uint8Array(Math.ceil((this.#joins * (text.length + 1)) / 8));
  }

  /** Looks for a match that starts from `first` to `last` and ends at `least` or later. It is left in the registers. */
  find(first: number, last: number, least: number): boolean {
    const { text, registers } = this;
    registers.fill(FAILED);
    this.#left -= registers.length + this.#joins;
    for (let start = first; start <= last; start += (text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1) {
      const end = this.#run(0, start, least, false);
      if (end === FAILED) continue;
      registers.set([start, end]);
      this.#stack.length = 0;
      // The next search starts here, where the joins on the winning path have not failed.
      for (let join = 0; join < this.#joins; join++) this.#forget(end * this.#joins + join);
      return true;
    }
    return false;
  }

  #forget(bit: number): void {
    (this.#tried[bit >> 3] as number) &= ~(1 << (bit & 7));
  }

  #isNew({ a: join, b: loop }: Step, at: number, inner: boolean): boolean {
    // In a round that has taken nothing yet, what follows differs from what follows in any other round.
    if (join >= this.#joins || (loop !== NO_LOOP && this.registers[loop] === at)) return true;
    const bit = at * this.#joins + join;
    const byte = this.#tried[bit >> 3] as number;
    if (byte & (1 << (bit & 7))) return false;
    this.#tried[bit >> 3] = byte | (1 << (bit & 7));
    if (inner) this.#trail.push(bit);
    return true;
  }

  /** Runs a look-around or an atomic group. Its captures stay if it matches, and its choices do not. */
  #inner(step: number, at: number, back: number): number {
    const stack = this.#stack;
    let from = at;
    this.#left -= back;
    if (back > at) return FAILED;
    for (let left = back; left > 0; left--) from -= codeBefore(this.text, from) > 0xffff ? 2 : 1;
    if (from < 0) return FAILED;
    const [base, marks] = [stack.length, this.#trail.length];
    const end = this.#run(step, from, 0, true);
    const bits = this.#trail.splice(marks);
    if (end === FAILED) return end;
    for (const bit of bits) this.#forget(bit);
    const pairs = stack.splice(base);
    for (let index = 0; index < pairs.length; index += 2) {
      if ((pairs[index] as number) < 0) stack.push(pairs[index] as number, pairs[index + 1] as number);
    }
    return end;
  }

  #again({ a: group, b: anyCase }: Step, at: number): number {
    const [start, end] = [this.registers[2 * group] as number, this.registers[2 * group + 1] as number];
    if (end === FAILED || at + end - start > this.text.length) return FAILED;
    for (let index = start; index < end; index++, this.#left--) {
      const [was, is] = [this.text[index], this.text[at + index - start]];
      if (was !== is && !(anyCase && was?.toLowerCase() === is?.toLowerCase())) return FAILED;
    }
    return at + Math.max(end - start, 0);
  }

  #run(first: number, start: number, least: number, inner: boolean): number {
    const { text, registers } = this;
    const { steps } = this.program;
    const stack = this.#stack;
    const base = stack.length;
    let next = first;
    let at = start;
    while (this.#left-- > 0) {
      const step = steps[next++] as Step;
      switch (step.op) {
        case Op.char: {
          const code = text.codePointAt(at);
          at = code !== undefined && (step.test as CharTest)(code) ? at + (code > 0xffff ? 2 : 1) : FAILED;
          break;
        }
        case Op.anchor:
          if (!(step.test as PlaceTest)(text, at)) at = FAILED;
          break;
        case Op.fork:
          stack.push(step.b, at);
          next = step.a;
          break;
        case Op.jump:
          next = step.a;
          break;
        case Op.save:
          stack.push(~step.a, registers[step.a] as number);
          registers[step.a] = at;
          break;
        case Op.join:
          if (!this.#isNew(step, at, inner)) at = FAILED;
          break;
        case Op.leaveIfEmpty:
          if (registers[step.a] === at) next = step.b;
          break;
        case Op.reference:
          at = this.#again(step, at);
          break;
        case Op.ifGroup:
          if (registers[2 * step.a + 1] === FAILED) next = step.b;
          break;
        case Op.accept:
          if (at >= least) return at;
          at = FAILED;
          break;
        default: {
          const end = this.#inner(next, at, step.a);
          if (step.op === Op.atomic) at = end;
          else if ((end === FAILED) === (step.op === Op.look)) at = FAILED;
          next = step.b;
        }
      }
      while (at === FAILED) {
        if (stack.length === base) return FAILED;
        const value = stack.pop() as number;
        next = stack.pop() as number;
        if (next < 0) registers[~next] = value;
        else at = value;
      }
    }
    const pattern = JSON.stringify(this.source.slice(0, 200));
    throw new Failure(
      'verifier_error',
      `the regex ${pattern} needs over ${BUDGET} steps on a text of ${text.length} characters; simplify it`,
    );
  }
}
