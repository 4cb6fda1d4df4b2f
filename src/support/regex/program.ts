import type { CharTest, PlaceTest } from './characters.ts';
import { type Node, PatternError, type Repeat, widthOf } from './tree.ts';

/** What a step does with its numbers `a` and `b`. */
export const Op = {
  /** Takes one character that passes the test. */
  char: 0,
  anchor: 1,
  /** Goes to `a`, and to `b` if that fails. */
  fork: 2,
  jump: 3,
  /** Notes the place in register `a`. */
  save: 4,
  /** Paths meet here, so a second arrival at one place must fail as the first did. `a` numbers the join. */
  join: 5,
  /** Leaves a loop for `b` if its round, begun at the place in register `a`, took nothing. */
  leaveIfEmpty: 6,
  /** Each runs the steps that follow on their own, `a` characters back, and then goes to `b`. */
  look: 7,
  lookNot: 8,
  atomic: 9,
  /** Takes the text of group `a` again, in any case if `b`. */
  reference: 10,
  /** Goes to `b` unless group `a` has matched. */
  ifGroup: 11,
  accept: 12,
} as const;

export interface Step {
  readonly op: number;
  a: number;
  b: number;
  readonly test: CharTest | PlaceTest | undefined;
}

const MAX_STEPS = 200_000;
/** In place of a register, outside any loop whose round can be empty. */
export const NO_LOOP = -1;

/** A pattern as steps. Group n lies between the places in registers 2n and 2n + 1. */
export class Program {
  readonly steps: Step[] = [];
  registers: number;
  joins = 0;
  #work = 0;

  /** With `refersBack`, the way to a place matters, so that no join can be remembered. */
  constructor(
    tree: Node,
    groupCount: number,
    private readonly refersBack: boolean,
  ) {
    this.registers = 2 * (groupCount + 1);
    this.#emit(tree, NO_LOOP);
    this.#add(Op.accept);
  }

  #add(op: number, a = 0, b = 0, test?: CharTest | PlaceTest): Step {
    const step = { op, a, b, test };
    this.steps.push(step);
    return step;
  }

  #join(loop: number): void {
    if (!this.refersBack) this.#add(Op.join, this.joins++, loop);
  }

  #emit(node: Node, loop: number): void {
    if (++this.#work > MAX_STEPS) throw new PatternError('it is too large once its counts are written out; lower them');
    if (node.kind === 'char' || node.kind === 'anchor') this.#add(Op[node.kind], 0, 0, node.test);
    else if (node.kind === 'reference') this.#add(Op.reference, node.index, Number(node.anyCase));
    else if (node.kind === 'repeat') this.#repeat(node, loop);
    else if (node.kind === 'sequence') for (const part of node.parts) this.#emit(part, loop);
    else if (node.kind === 'group') {
      this.#add(Op.save, 2 * node.index);
      this.#emit(node.body, loop);
      this.#add(Op.save, 2 * node.index + 1);
    } else if ('parts' in node) this.#branches(node.parts, loop, 'index' in node ? node.index : undefined);
    else {
      const head =
        node.kind === 'look' ? this.#add(node.negated ? Op.lookNot : Op.look, node.back) : this.#add(Op.atomic);
      this.#emit(node.body, NO_LOOP);
      this.#add(Op.accept);
      head.b = this.steps.length;
    }
  }

  #branches(parts: readonly Node[], loop: number, group: number | undefined): void {
    const exits = parts.slice(0, -1).map((part) => {
      const choice = group ? this.#add(Op.ifGroup, group) : this.#add(Op.fork, this.steps.length + 1);
      this.#emit(part, loop);
      const exit = this.#add(Op.jump);
      choice.b = this.steps.length;
      return exit;
    });
    this.#emit(parts.at(-1) as Node, loop);
    for (const exit of exits) exit.a = this.steps.length;
    this.#join(loop);
  }

  #repeat({ body, min, max, lazy }: Repeat, loop: number): void {
    for (let round = 0; round < min; round++) this.#emit(body, loop);
    if (min === max) return;
    const own = widthOf(body)[0] === 0 ? this.registers++ : undefined;
    const endless = max === Infinity;
    const head = this.steps.length;
    const [forks, leaves]: [Step[], Step[]] = [[], []];
    if (endless) this.#join(loop);
    for (let left = endless ? 1 : max - min; left > 0; left--) {
      forks.push(this.#add(Op.fork, this.steps.length + 1, this.steps.length + 1));
      if (own) this.#add(Op.save, own);
      this.#emit(body, own ?? loop);
      if (own) leaves.push(this.#add(Op.leaveIfEmpty, own));
    }
    if (endless) this.#add(Op.jump, head);
    for (const fork of forks) fork[lazy ? 'a' : 'b'] = this.steps.length;
    for (const leave of leaves) leave.b = this.steps.length;
    if (own || !endless) this.#join(loop);
  }
}
