import { matchAt } from '../read/literals.ts';
import { closingBrace } from './boxes.ts';

/** A run of text between spaces, or a whole span of delimited math. */
export interface Chunk {
  readonly text: string;
  readonly delimited: boolean;
  readonly bold: boolean;
}

export interface Sentence {
  readonly chunks: readonly Chunk[];
  readonly question: boolean;
  /** Whether it opens an item of a list. */
  readonly bullet: boolean;
}

const MAX_SPAN = 3000;
const CLOSERS = new Map(Object.entries({ $$: '$$', '\\[': '\\]', '\\(': '\\)', $: '$' }));
const LINE_START = /[ \t>]{0,12}(?:#{1,6} |([-*•+] (?=\S)|\d{1,2}[.)] (?=[^\d\s])))?/y;
const ORDINARY = /[^\s$\\{*_`"“”—.?!,;:<\u2e80-\ud7ff\uff00-\uff0f\uff1a-\uffef]+/y;
/** Arabic, Persian, Devanagari, Bengali and full-width digits. */
const LOCAL_DIGIT = /[٠-٩۰-۹०-९০-৯０-９]/g;
const WIDE = /[\u2e80-\u3000\u3003-\ud7ff]+/y;
/** What closes a proof, and is no value. */
const END_MARK = /^\\(?:blacksquare|square|Box|qed|checkmark|text\{Q\.?E\.?D\.?\})$/;
const ABBREVIATION = /^(?:[ap]\.m|i\.e|e\.g|approx|sq|cu|vs|Mrs?|Ms|Dr|St)$/i;
const PUNCTUATION = new Map(Object.entries({ '，': ',', '、': ',', '；': ';', '：': ':', '（': '(', '）': ')' }));

/** Whether the dollar signs around `content` are currency, as in "$5 and $6". */
function isCurrency(content: string, next: string): boolean {
  if (/\n\s*\n|^<</.test(content) || (/[\d<]/.test(next) && /[\s=(]$/.test(content))) return true;
  if (!/^ ?[\d.]/.test(content))
    return /^[\s.,]/.test(content) && /(?:^| )[a-z]{3,} [a-z]{2,}/.test(content) && !content.includes('\\');
  return (
    /\d/.test(next) ||
    (content.includes('\n') && !content.includes('\\')) ||
    (/ [a-zA-Z]{2,}[ ,.]/.test(content) && /[\s(*]$/.test(content) && !content.includes('\\'))
  );
}

/** The last step of an aligned derivation. A block that only assigns to different unknowns is kept whole. */
function lastStep(math: string): string {
  const body = /^\s*\\begin\{(?:align|aligned|gather|eqnarray)\*?\}(.*)\\end\{[a-z*]+\}\s*$/s.exec(math)?.[1];
  if (body === undefined || body.includes('\\begin')) return math;
  const rows = body.split('\\\\').filter((row) => row.trim());
  const subjects = rows.map((row) => row.split(/[&=]/, 1)[0]?.trim() ?? '');
  const isSystem =
    new Set(subjects).size === rows.length && subjects.every((subject) => /^[a-zA-Z](?:_\w)?$/.test(subject));
  return rows.slice(isSystem ? 0 : Math.max(0, subjects.findLastIndex(Boolean))).join('\\\\');
}

class Splitter {
  private readonly sentences: Sentence[] = [];
  private readonly text: string;
  private chunks: Chunk[] = [];
  private word = '';
  private bold = false;
  private bullet = false;
  private at = 0;
  /** Closers that are known to be missing from the rest of the text. */
  private readonly missing = new Set<string>();

  constructor(text: string) {
    this.text = text;
  }

  run(count: number, atLineStart: boolean): Sentence[] {
    const { text } = this;
    if (atLineStart) this.startLine();
    while (this.at < text.length && this.sentences.length < count) {
      ORDINARY.lastIndex = this.at;
      if (text[this.at] === ' ') this.endWord(1);
      else if (ORDINARY.test(text)) this.append(ORDINARY.lastIndex - this.at);
      else if (!this.span()) this.special(text[this.at] ?? '', text[this.at + 1] ?? ' ');
    }
    this.endSentence(false);
    return this.sentences;
  }

  private append(length: number): void {
    this.word += this.text.slice(this.at, this.at + length);
    this.at += length;
  }

  private endWord(skip = 0): void {
    if (this.word) this.chunks.push({ text: this.word, delimited: false, bold: this.bold });
    this.word = '';
    this.at += skip;
  }

  private alone(text: string, skip: number, delimited = false): void {
    this.endWord(skip);
    this.chunks.push({ text, delimited, bold: this.bold });
  }

  private endSentence(question: boolean): void {
    this.endWord();
    if (this.chunks.length > 0) this.sentences.push({ chunks: this.chunks, question, bullet: this.bullet });
    this.chunks = [];
    this.bullet = false;
  }

  private startLine(): void {
    const start = matchAt(LINE_START, this.text, this.at);
    this.at += start?.[0].length ?? 0;
    this.bullet ||= Boolean(start?.[1]);
    this.bold = false;
  }

  /** Takes a span of delimited math or a LaTeX environment, if one starts here. */
  private span(): boolean {
    const { text, at } = this;
    if (text[at] !== '$' && text[at] !== '\\') return false;
    const environment = text.startsWith('\\begin{', at)
      ? /^\\begin\{[a-zA-Z*]{1,20}\}/.exec(text.slice(at, at + 30))?.[0]
      : undefined;
    const opener = environment ?? (CLOSERS.has(text.slice(at, at + 2)) ? text.slice(at, at + 2) : (text[at] ?? ''));
    const closer = environment?.replace('begin', 'end') ?? CLOSERS.get(opener);
    if (!closer || this.missing.has(closer)) return false;
    let close = text.indexOf(closer, at + opener.length);
    while (closer === '$' && close > 0 && text[close - 1] === '\\') close = text.indexOf(closer, close + 1);
    if (close < 0) this.missing.add(closer);
    if (close < 0 || close - at > MAX_SPAN) return false;
    const end = close + closer.length;
    const content = lastStep(environment ? text.slice(at, end) : text.slice(at + opener.length, close)).trim();
    if (opener === '$' && isCurrency(text.slice(at + 1, close), text[end] ?? '')) return false;
    const stops = content.endsWith('.') && !/(?:\.\.|right|[ap]\.m)\.$/.test(content.slice(-7));
    const pauses = /[^\\][,;]$/.test(content.slice(-2));
    if (content && !END_MARK.test(content))
      this.alone(stops || pauses ? content.slice(0, -1) : content, end - at, true);
    else this.endWord(end - at);
    if (pauses) this.alone(',', 0);
    if (stops) this.endSentence(false);
    return true;
  }

  private special(char: string, next: string): void {
    const { text, at } = this;
    const endsWord = /[\s*_"”)]/.test(next) || next >= '\u2e80';
    if (char === '\n') this.lineBreak();
    else if (char === '\\') this.command(next);
    else if (char === '{') this.append(Math.max(0, closingBrace(text, at, Math.min(text.length, at + 200)) - at) + 1);
    else if (char === '*' || char === '_') this.emphasis(char, next);
    else if (char === '。' || char === '？' || char === '！' || (char === '?' && endsWord)) {
      this.at++;
      this.endSentence(char === '?' || char === '？');
    } else if (char === '.' && text.startsWith('...', at)) this.append(3);
    else if (
      (char === '.' && endsWord && !ABBREVIATION.test(this.word.replace(/^\(/, ''))) ||
      (char === '!' && endsWord && this.exclaims())
    ) {
      this.at++;
      this.endSentence(false);
    } else if (char === ':' && (endsWord || /[a-z]{3}$/i.test(this.word.slice(-3)))) this.alone(char, 1);
    else if ((char === ',' || char === ';') && (endsWord || !this.word) && !/^ ?\\!/.test(text.slice(at + 1, at + 4)))
      this.alone(char, 1);
    else if (PUNCTUATION.has(char)) this.alone(PUNCTUATION.get(char) ?? char, 1);
    else if (/[\s`"“”]/.test(char)) this.endWord(1);
    else if (char === '—' && /^ ?[a-zA-Z]{2}/.test(text.slice(at + 1, at + 4))) this.alone(char, 1);
    else if (char === '<') this.angleBracket();
    else {
      const wide = matchAt(WIDE, text, at)?.[0];
      if (wide) this.alone(wide, wide.length);
      else this.append(1);
    }
  }

  /** After a number, "!" ends a sentence unless the calculation goes on or the number is already an operand. */
  private exclaims(): boolean {
    if (!/[\d)]$|^[a-z]$/.test(this.word)) return true;
    const goesOn = /^ ?[-+*/=×\\] /.test(this.text.slice(this.at + 1, this.at + 4));
    const isAlone =
      this.chunks.length === 0 &&
      this.sentences.length === 0 &&
      this.text.length <= this.word.length + 2 &&
      this.text[0] !== ' ';
    return !goesOn && !isAlone && /^[$\d,.]+$/.test(this.word) && !/^[-+*/×]$/.test(this.chunks.at(-1)?.text ?? '');
  }

  /** A line break ends a sentence, unless the line ends with a lead-in to what follows. */
  private lineBreak(): void {
    this.endWord(1);
    const last = this.chunks.at(-1);
    const leadsOn = last && !last.delimited && /^(?::|=|is|are|be|equals|or|and)$/.test(last.text);
    if (!leadsOn) this.endSentence(false);
    this.startLine();
  }

  private command(next: string): void {
    if (/[()[\]"]/.test(next)) this.endWord(2);
    else this.append(2);
  }

  private emphasis(char: string, next: string): void {
    const length = next === char ? 2 : 1;
    const before = this.text[this.at - 1] ?? ' ';
    const after = this.text[this.at + length] ?? ' ';
    const isInfix = /[\w)}]/.test(before) && /[\w({\\$-]/.test(after) && !(this.bold && length === 2);
    if (isInfix || (char === '*' && before === ' ' && after === ' ' && this.chunks.length > 0)) this.append(length);
    else {
      this.endWord(length);
      // Text may be read from the middle of a bold run, so marks with a space after them can only close one.
      if (length === 2) this.bold = !this.bold && !/[\s:.,]/.test(after);
    }
  }

  /** Drops HTML tags and calculator notes such as `<<2*3=6>>`. */
  private angleBracket(): void {
    const note = /^(?:<<[^<>\n]{1,80}>>|<\/?(?:b|i|p|em|br|strong|answer)>)/.exec(
      this.text.slice(this.at, this.at + 84),
    )?.[0];
    if (note) this.at += note.length;
    else this.append(1);
  }
}

/** Splits prose into its first `count` sentences, keeping math whole and dropping markdown. */
export function splitSentences(text: string, count: number, atLineStart: boolean): Sentence[] {
  const plain = (text.includes('~~') ? text.replace(/~~[^~\n]{1,80}~~/g, ' ') : text).replace(LOCAL_DIGIT, (digit) =>
    String((digit.charCodeAt(0) - (/[०-९০-৯]/.test(digit) ? 6 : 0)) % 16),
  );
  return new Splitter(plain).run(count, atLineStart);
}
