import { Type } from 'typebox';
import { splitThinking } from '../../contract/thinking.ts';
import { isSupposed, lastGiven } from './given.ts';
import { REMOVED, visible } from './visible.ts';

/** Which label is the verdict: the last that the judge gives, or the last that it writes, as in NeMo Gym. */
export type VerdictRule = 'given' | 'last_label';

/**
 * The schema of a judged server's key `verdict_rule`.
 * @example config: Type.Object({ judge_model_server: ModelRef(), verdict_rule: VerdictRule() })
 */
export const VerdictRule = (): Type.TUnsafe<VerdictRule> =>
  Type.Unsafe<VerdictRule>(
    Type.Enum(['given', 'last_label'], {
      default: 'given',
      formerly: 'last_label',
      description: 'With last_label, a label that the judge only mentions counts too',
    }),
  );

/**
 * The schema of a judged server's key `on_no_verdict`. YAML reads a bare `no` as false.
 * @example fallback: config.on_no_verdict === 'fail' ? undefined : 1
 */
export const OnNoVerdict = (): Type.TUnsafe<'fail' | 'no' | 'not_equal' | false> =>
  Type.Unsafe({
    enum: ['fail', 'no', 'not_equal', false],
    default: 'fail',
    description: 'With no or not_equal, a judge that gives no verdict has said no, as in NeMo Gym',
  });

const WORD = /[\p{L}\p{N}]/u;
/** A line that is only yes or no, with any markup, and perhaps a few words and a colon, or "verdict is", before it. */
const BARE_LINE =
  /^[^\p{L}\p{N}]*(?:\p{L}[\p{L} ]{0,40}[*_`]*[:=]|(?:(?:the|my|final) )*(?:verdict|answer|result|decision)(?: is)?\b)?[^\p{L}\p{N}]*(yes|no)[^\p{L}\p{N}?]*$/iu;

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** A pattern for a label of several words, between which Markdown may close or open: `**Judgement:** yes`. */
const withAnyEmphasis = (label: string): string => escaped(label).replace(/[: ]/g, '[*_`]{0,3}$&[*_`]{0,3}');

function bareVerdict(line: string, rule: VerdictRule): number | undefined {
  const bare = line.length > 200 ? null : BARE_LINE.exec(line.replace(/<\/?\w+>|\\(?:boxed|text\w*)/g, ' '));
  if (!bare || (rule === 'given' && isSupposed(line))) return undefined;
  return Number(bare[1]?.toLowerCase() === 'no');
}

const folded = (label: string): string => label.toLowerCase().replace(/[\s*_`]/g, '');

/** What all the labels begin with, up to a word's edge: `[[` for `[[YES]]` and `[[NO]]`. */
function sharedStart(labels: readonly (readonly string[])[]): string[] {
  const [first = []] = labels;
  let length = 0;
  while (length < first.length && labels.every((label) => label[length] === first[length])) length++;
  const marks = first.slice(0, length).findIndex((character) => WORD.test(character));
  // `[[A=B]]` and `[[A!=B]]` share a letter too, whereas a tag such as `<verdict>` is all delimiter.
  if (marks >= 0 && !/[<>:]/.test(first[length - 1] ?? '')) length = marks;
  return first.slice(0, length);
}

/** The form in which a judge gives its verdict. */
export interface VerdictFormat {
  /** Endings that are verdicts: the most favourable first, and then the least. */
  readonly all: readonly string[];
  /** What the judge is told to end with, where that is not simply one of `all`. */
  readonly wanted?: string;
  /** A verdict is then a reward and no index, and a panel takes the mean. */
  readonly graded?: boolean;
  /** The verdict in a reply. It is never negative. */
  read(reply: string, yesOrNo?: boolean, rule?: VerdictRule): number | undefined;
  /** The policy's text without what a judge who quotes it would seem to give as a verdict. */
  neutralise(text: string): string;
}

/** The labels with which a judge gives its verdict. */
export class Labels implements VerdictFormat {
  /** Finds each label, and anything else within the same delimiters. */
  readonly #shaped: RegExp;
  readonly #keys: readonly string[];
  readonly #delimited: boolean;

  constructor(readonly all: readonly string[]) {
    const labels = all.map((label) => visible(label).trim());
    const letters = labels.map((label) => [...label]);
    const open = sharedStart(letters).join('');
    const close = sharedStart(letters.map((label) => label.toReversed()))
      .reverse()
      .join('');
    const edged = labels
      .toSorted((a, b) => b.length - a.length)
      .map((label) => {
        const [before, after] = [WORD.test(label[0] ?? ''), WORD.test(label.at(-1) ?? '')];
        return `${before ? '(?<![\\p{L}\\p{N}])' : ''}${withAnyEmphasis(label)}${after ? '(?![\\p{L}\\p{N}])' : ''}`;
      });
    const [start, end] = [escaped(open), escaped(close)];
    // Commas mark a matrix, unless they part words alone, as in `[[YES, PARTLY]]`.
    const within = `(?:(?!${start}|${end})[^,[\\]]){0,64}|(?:\\p{L}{2,16}[, ]{1,2}){1,8}\\p{L}{2,16}`;
    const lookalike = open && close ? [`${start}(?:${within})${end}`] : [];
    this.#shaped = new RegExp([...edged, ...lookalike].join('|'), 'giu');
    this.#keys = labels.map(folded);
    this.#delimited = labels.every((label) => !/^[\p{L}\p{N} ]+$/u.test(label));
  }

  /**
   * The index of the verdict's label, outside the judge's thinking. Undefined if the last thing shaped like a label is
   * none of them, or there is doubt. With no label, and with `yesOrNo`, a last line of only yes (0) or no (1) counts.
   */
  read(reply: string, yesOrNo = false, rule: VerdictRule = 'given'): number | undefined {
    const text = splitThinking(visible(reply)).answer;
    const shaped = [...text.matchAll(this.#shaped)].map(({ 0: written, index }) => ({
      label: this.#keys.indexOf(folded(written)),
      start: index,
      end: index + written.length,
    }));
    const last = shaped.at(-1)?.label;
    if (last === -1) return undefined;
    const labels = shaped.filter(({ label }) => label >= 0);
    const verdict = rule === 'last_label' ? last : lastGiven(text, labels);
    if (verdict !== undefined) return verdict === 'doubt' ? undefined : verdict;
    const lastLine = text.trimEnd().lastIndexOf('\n') + 1;
    const hasLabel = (labels.at(-1)?.end ?? 0) > lastLine;
    return yesOrNo && !hasLabel ? bareVerdict(text.slice(lastLine).trimEnd(), rule) : undefined;
  }

  /** The policy's text with every label taken out, so that a judge who quotes it cannot be made to give one. */
  neutralise(text: string): string {
    const seen = visible(text);
    let found = false;
    const clean = seen.replace(this.#shaped, (match) => {
      // A label that is a plain word is taken out only as it is spelt, or "no" would vanish from every answer.
      const isLabel = this.#delimited ? this.#keys.includes(folded(match)) : this.all.includes(match);
      found ||= isLabel;
      return isLabel ? REMOVED : match;
    });
    return found ? clean : text;
  }
}
