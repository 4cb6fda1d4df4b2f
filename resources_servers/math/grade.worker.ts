import { gradeChoice, gradeMath, type Verdict } from 'ng-gym/math';
import type { Config } from './config.ts';

export type Rules = Pick<Config, 'verifier_type' | 'require_evaluated' | 'require_boxed' | 'decimal_mark'>;

export interface Item {
  readonly response: string;
  readonly gold: string;
  readonly question?: string;
  readonly cutOff?: boolean;
}

/** A verdict, or why the grader gave none. */
export type Grade = Verdict | { readonly crash: string };

function gradeOne(
  { response, gold, question, cutOff }: Item,
  { verifier_type, require_evaluated, require_boxed, decimal_mark }: Rules,
): Verdict {
  return (verifier_type ?? 'math') === 'math'
    ? gradeMath(response, gold, {
        requireEvaluated: require_evaluated,
        requireBoxed: require_boxed,
        decimalMark: decimal_mark ?? undefined,
        question,
        cutOff,
      })
    : gradeChoice(response, gold, { multilingual: verifier_type === 'multilingual_multichoice' });
}

/** Grades a batch. An item that throws does not take the others with it. */
export default function gradeAll({ items, rules }: { items: readonly Item[]; rules: Rules }): Grade[] {
  return items.map((item) => {
    try {
      return gradeOne(item, rules);
    } catch (error) {
      return { crash: String(error) };
    }
  });
}
