/** Tells a label that a judge gives from one that it only mentions, by the grammar of the sentence around it. */

/** A label in a reply. */
export interface Occurrence {
  /** Its index among the labels. */
  readonly label: number;
  readonly start: number;
  readonly end: number;
}

/** A label's sentence, without markup. */
interface Sentence {
  readonly lead: string;
  readonly tail: string;
}

/** How far a sentence is followed on each side of a label. */
const REACH = 400;
const MARKUP =
  /<\/?(?:[biu]|em|strong|code|span)\b[^<>]*>|\\(?:[a-z]+|[()[\]])|[*_`#$"“”„«»(){}[\]\p{So}\p{Me}]|(?<!\p{L})['‘’]|['‘’](?!\p{L})/gu;
const SENTENCE_END = /(?<!\be\.g|\bvs)[.!?]+(?:\s|$)|[\n。]|<\/?\w+>/i;
const BULLET = /^[\s>]*(?:[-+•*]|\d{1,2}[.)]|[a-z]\))\s/i;

/** Words after which a sentence draws its conclusion, so that no condition before them bears on the label. */
const CONCLUSION =
  /^.*(?:\b(?:so|therefore|thus|hence|overall|consequently|accordingly)\b,?(?<!\b(?:is|I|if|not) \w+,?)|;)/i;
const CONDITION = /\b(?:if|unless|whether|otherwise|suppose|assuming)\b|^(?:had|were|when|provided)\b/i;
const UNREAL = /\b(?:would|could|might|may|maybe|perhaps)\b|['’]d\b/i;
const NEGATION = /\b(?:not|never|cannot|neither|nor|than|instead of)\b|n['’]t\b/i;
/** Words that bring in someone else's. */
const QUOTING =
  /\b(?:says?|said|wr[io]tes?|reads|claims|with|text)\W*$|\b(?:example|according to the (?:reply|response))\b/i;
/** Words that make a label one that is on offer, or one that the judge withholds. */
const WITHHELD = /\b(?:expected|format|options?|choices?|cannot|(?:I|we) \w+(?: not|n['’]t))\b|\bnot\W*$/i;

const NOUN =
  'verdict|answer|judge?ment|decision|conclusion|result|rating|grade|score|evaluation|assessment|label|output';
const VERDICT = `(?:(?:the|my|our) )?(?:(?:final|overall|correct|appropriate|candidate(?:['’]s)?) )*(?:${NOUN}|(?<=my (?:final )?)response)(?: here| (?:to|for) th\\w+ \\w+(?: question)?)?`;
const ADVERB = '(?: (?:therefore|thus|clearly|still))?';
const IS = `(?: is| remains| (?:must|should|would|has to) be)${ADVERB}(?: an?| a clear)?`;
const I_GIVE = `(?:I|we)(?:['’](?:ll|m|d)| am| will| must| would| have to)?${ADVERB} (?:say|answer|give|rate|mark|conclude|choose|(?:respond|go|going) with)(?: (?:it|this|th\\w+ \\w+))?(?: as| an?)?`;
/** A clause whose last word is the label: "Verdict:", "my answer is", "it is", "I give it a". */
const ANNOUNCEMENT = new RegExp(
  `(?:^|[,:–—-] ?|\\b(?:and|but|I (?:think|believe|conclude)(?: that)?) )(?:${VERDICT}(?:${IS})?|(?:it|this|that)(?:${IS}|['’]s(?: an?)?)|${I_GIVE})[ :=|>→–—-]*$`,
  'i',
);
/** A finding that the label sums up. NeMo Gym's prompts ask for "… is different [[A!=B]]" and "… equivalent: [[A=B]]". */
const FINDING = /(?:[:|→⇒–—]|[-=]>| -|\b(?:equivalent|different|equal|the same))$/i;
const GLOSS = /^(?:they are (?:not )?equivalent)?[^\p{L}\p{N}]*$/iu;

/** What follows a label that is a condition's result, one of two, or the subject of a verb. */
const QUALIFIED =
  /^[ ,:–—-]*(?:(?:but )?(?:only )?(?:if|unless|provided|assuming)|only when|or|otherwise|maybe|perhaps)\b|^ *[/=]|\?$/i;
const VERB =
  /^ (?:(?!as\b|this\b|its\b)[a-z]+s|[a-z]+n['’]t|[cw]ould|should|can|cannot|may|might|must|will|when|for)\b/;
const IS_THE_VERDICT = new RegExp(`^ is ${VERDICT}\\W*$`, 'i');
/** A plain word such as CORRECT is a label only where no phrase runs on from it. */
const RUNS_ON = /^(?: (?!because|since|as\b)|-)[a-z]/;
const SECOND_THOUGHT = /(?:^|[.!?\n])[^\p{L}\p{N}]{0,8}(?:but )?(?:wait|actually|on second thought)\b/iu;

/** Text without markup. Each field of a JSON object is a line. */
const plain = (text: string): string =>
  text
    .replace(/", ?(?="\w+":)/g, '\n')
    .replace(MARKUP, '')
    .replace(/[^\S\n]+/g, ' ');

function sentenceAround(text: string, { start, end }: Occurrence): Sentence {
  const lead =
    plain(text.slice(Math.max(0, start - REACH), start))
      .split(SENTENCE_END)
      .at(-1) ?? '';
  const after = plain(text.slice(end, end + REACH));
  const stop = SENTENCE_END.exec(after);
  const tail = after.slice(0, stop?.index).trimEnd() + (stop?.[0].includes('?') ? '?' : '');
  return { lead: lead.replace(/^(?:[\s>|•+-]|\d{1,2}(?= ?$))+/, '').trimEnd(), tail };
}

/** Whether words lead to a verdict that is only supposed, or someone else's: "If so:", "Expected answer:". */
export const isSupposed = (lead: string): boolean =>
  [CONDITION, UNREAL, QUOTING, WITHHELD].some((words) => words.test(lead));

function isGiven({ lead, tail }: Sentence, isWord: boolean): boolean {
  if (QUALIFIED.test(tail)) return false;
  if ((VERB.test(tail) || (isWord && RUNS_ON.test(tail))) && !(lead === '' && IS_THE_VERDICT.test(tail))) return false;
  const clause = lead.replace(CONCLUSION, '').trim();
  if (clause === '') return lead === '' || !NEGATION.test(tail.split(/[ ,]+/, 2).join(' '));
  if (CONDITION.test(clause)) return false;
  const announcement = ANNOUNCEMENT.exec(clause);
  if (!announcement) return FINDING.test(clause) && GLOSS.test(tail.trim()) && !isSupposed(clause);
  // "I would say" announces only by itself. Next to anything more it may be what the judge would have said.
  if (UNREAL.test(announcement[0])) return announcement.index === 0 && tail === '';
  return !QUOTING.test(clause.slice(0, announcement.index));
}

/** Whether two different labels in a row are items of a list: on one line, or on lines that begin alike. */
function areListed(text: string, first: Occurrence | undefined, second: Occurrence | undefined): boolean {
  if (!first || !second || first.label === second.label) return false;
  const gap = text.slice(first.end, second.start);
  if (!gap.includes('\n')) return /^[\s,/|]*(?:or|and|vs\.?)?\s*$/i.test(plain(gap));
  const leads = [first, second].map(
    ({ start }) =>
      text
        .slice(Math.max(0, start - REACH), start)
        .split('\n')
        .at(-1) ?? '',
  );
  if (leads.every((lead) => BULLET.test(lead))) return /^[^\n]*\n\s*[^\n]*$/.test(gap);
  if (gap.indexOf('\n') !== gap.lastIndexOf('\n')) return false;
  const [above = '', below = ''] = leads.map((lead) => plain(lead).trim());
  return above + below === '' || (above.endsWith(':') && below.endsWith(':') && !ANNOUNCEMENT.test(below));
}

/** A mention that could be a verdict in words that this rule does not know, as in "but on reflection [[YES]]". */
function mayBeGiven({ lead, tail }: Sentence): boolean {
  const endsSentence = tail.split(' ').length <= 3 && !VERB.test(tail) && !QUALIFIED.test(tail);
  const clause = lead.split(/[,;]/).at(-1) ?? '';
  const isDenied = NEGATION.test(clause) || /\b(?:no|[Nn]othing) [a-z]/.test(clause);
  return endsSentence && !isDenied && !CONDITION.test(lead) && !UNREAL.test(lead);
}

/**
 * The last label that is given. `'doubt'` if what follows may take it back, and undefined if all are only mentioned.
 * @param areWords The labels are plain words, such as CORRECT.
 */
export function lastGiven(text: string, found: readonly Occurrence[], areWords: boolean): number | 'doubt' | undefined {
  const rivals = new Set<number>();
  for (let at = found.length - 1; at >= 0; at--) {
    const own = found[at] as Occurrence;
    if (areListed(text, found[at - 1], own) || areListed(text, own, found[at + 1])) continue;
    const sentence = sentenceAround(text, own);
    if (isGiven(sentence, areWords)) {
      rivals.delete(own.label);
      return rivals.size > 0 || SECOND_THOUGHT.test(text.slice(own.end)) ? 'doubt' : own.label;
    }
    if (mayBeGiven(sentence)) rivals.add(own.label);
  }
  return rivals.size > 0 ? 'doubt' : undefined;
}
