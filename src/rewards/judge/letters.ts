import { splitThinking } from '../../contract/thinking.ts';
import { Labels, type VerdictFormat, type VerdictRule } from './labels.ts';
import { visible, without } from './visible.ts';

const MARKUP = String.raw`(?:[ \t*_#>"'\x60([{$-]|\\boxed\{|\\text\w*\{|<\w+>){0,12}`;
/** Words that announce a grade. "Predicted answer: A" only quotes the prompt. */
const ANNOUNCED = String.raw`(?<![Pp]redicted |[Gg]old |[Ee]xpected |[Rr]eference )\b(?:[Gg]rade|GRADE|[Vv]erdict|VERDICT|[Aa]nswer|ANSWER|[Jj]udge?ment|[Rr]ating|[Rr]esult|[Ll]abel)[*_]{0,2}(?: is:?| should be|:| ?=)?|\b(?:grade|rate|mark) (?:it|this)(?: as)?`;
const CLOSING = String.raw`(?:[ \t*_"'\x60)\]}$]|</\w+>){0,12}`;
const ENDS = String.raw`${CLOSING}(?:\.?${CLOSING}(?:\r?\n|$)|[:(–—]|- |because\b|since\b)`;

/**
 * Grades such as A, B and C. A capital is a word or an initial too, so it is a grade only where it opens a line or
 * follows "Grade:" or the like, and no sentence runs on from it. From there on the rule is that of any label.
 */
export class Letters implements VerdictFormat {
  readonly #labels: Labels;
  readonly #grades: RegExp;

  /** `names` are what each letter stands for, such as CORRECT. In capitals, they are grades too. */
  constructor(
    readonly all: readonly string[],
    private readonly names: readonly string[] = [],
  ) {
    const letter = `[${all.join('')}]`;
    const opening = `(?<![^\\n])${MARKUP}`;
    const forms = [
      `${letter}(?<=(?:${opening}|(?:${ANNOUNCED})${MARKUP})${letter})(?=${ENDS})`,
      // "B. The year is wrong", but not "A. Smith wrote it".
      `${letter}(?<=${opening}${letter})(?=${CLOSING}[.,)] +(?:[Tt]he|[Tt]his|[Ii]t|[A-Z_]{4,})\\b)`,
      `${letter}(?<=(?:${ANNOUNCED})${MARKUP}${letter})(?=${CLOSING}[.,] +(?:[Tt]he|[Tt]his|[Ii]t|because|since|as)\\b)`,
      ...names.map((name) => `(?<![\\w-]|NOT )${name}\\b`),
    ];
    this.#grades = new RegExp(forms.join('|'), 'g');
    this.#labels = new Labels(all.map((each) => `⟦${each}⟧`));
  }

  read(reply: string, _yesOrNo?: boolean, rule?: VerdictRule): number | undefined {
    const marked = splitThinking(visible(reply)).answer.replace(
      this.#grades,
      (grade) => `⟦${this.all[this.names.indexOf(grade)] ?? grade}⟧`,
    );
    // "A: CORRECT" is one grade, and "A: INCORRECT" none.
    const merged = marked.replace(/⟦(\w)⟧[ *_:.()–—-]{1,8}⟦(\w)⟧\)?/g, (_, a, b) => (a === b ? `⟦${a}⟧` : '⟦?⟧'));
    return this.#labels.read(merged, false, rule);
  }

  /** A capital may be the whole of an honest answer, so only a grade that is announced is taken out. */
  neutralise(text: string): string {
    const announced = new RegExp(
      `\\b(?:grade|verdict)[*_]{0,2}(?: is|:)${MARKUP}(?:${[...this.names, ...this.all].join('|')})(?=${ENDS})`,
      'gi',
    );
    return without(text, announced);
  }
}
