import { splitThinking } from '../../contract/thinking.ts';
import { lastGiven } from './given.ts';
import type { VerdictFormat, VerdictRule } from './labels.ts';
import { visible, without } from './visible.ts';

const NUMBER = String.raw`[-+]?\d{1,9}(?:\.\d{1,9})?`;
/** The most whole grades that are listed as endings. */
const MOST_LISTED = 21;

/** Grades from `low` to `high`, each in double brackets. The verdict is the grade's place between them, from 0 to 1. */
export class Scale implements VerdictFormat {
  readonly all: readonly string[];
  readonly wanted: string;
  readonly graded = true;

  constructor(
    private readonly low: number,
    private readonly high: number,
  ) {
    const step = Math.max(1, Math.ceil((high - low) / (MOST_LISTED - 1)));
    const upwards = Array.from({ length: Math.ceil((high - low) / step) }, (_, at) => low + at * step);
    this.all = [high, ...upwards].map((grade) => `[[${grade}]]`);
    this.wanted = `a number from ${low} to ${high} in double square brackets`;
  }

  #shareOf(written: string): number | undefined {
    const [, grade, outOf] = new RegExp(`^[ *]*(${NUMBER})(?: ?/ ?(${NUMBER}))?[ *]*$`).exec(written) ?? [];
    const share = (Number(grade) - this.low) / (this.high - this.low);
    return share >= 0 && share <= 1 && Number(outOf ?? this.high) === this.high ? share : undefined;
  }

  read(reply: string, _yesOrNo?: boolean, rule: VerdictRule = 'given'): number | undefined {
    // "[[7]] out of 10" gives the grade as "[[7]]" does.
    const text = splitThinking(visible(reply)).answer.replace(
      new RegExp(`(?<=\\]\\]) ?(?:/|out of) ?${this.high}\\b`, 'g'),
      '',
    );
    const shaped = [...text.matchAll(/\[\[([^,[\]]{0,64})\]\]/g)].map(({ 0: written, 1: inner = '', index }) => ({
      label: this.#shareOf(inner),
      start: index,
      end: index + written.length,
    }));
    const last = shaped.at(-1)?.label;
    if (last === undefined || rule === 'last_label') return last;
    // There, the label 0 is the one that affirms.
    const grades = shaped.flatMap(({ label, ...place }) => (label === undefined ? [] : { ...place, label: 1 - label }));
    const given = lastGiven(text, grades);
    return typeof given === 'number' ? shaped.find(({ label }) => 1 - (label ?? -1) === given)?.label : undefined;
  }

  neutralise(text: string): string {
    return without(text, new RegExp(`\\[\\[[ *]*${NUMBER}(?: ?/ ?${NUMBER})?[ *]*\\]\\]`, 'g'));
  }
}
