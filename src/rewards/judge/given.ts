/**
 * Tells a label that a judge gives from one that it only mentions, by the words before and after it in its sentence.
 * A sentence that fits none of these shapes gives no verdict, and the judge is asked again. So a wording that is missed
 * costs one call, and is no reason to add a phrase here.
 */

/** A label in a reply. */
export interface Occurrence {
  /** Its index among the labels. */
  readonly label: number;
  readonly start: number;
  readonly end: number;
}

/** A label with the rest of its sentence, without markup. */
interface Placed extends Occurrence {
  readonly lead: string;
  readonly tail: string;
}

/** How far a sentence is followed on each side of a label. */
const REACH = 400;
const MARKUP =
  /<\/?(?:[biu]|em|strong|code|span)\b[^<>]*>|\\(?:[a-z]+|[()[\]])|[*_`#$"“”„«»{}[\]\p{So}\p{Me}]|(?<!\p{L})['‘’]|['‘’](?!\p{L})/gu;
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|vs))[.!?]+(?:\s|$)|[\n。]|<\/?\w+>/i;

/** All up to the word with which a sentence draws its conclusion. No condition before that bears on the label. */
const PREMISES = /^.*(?:\b(?:so|therefore|thus|hence|overall)\b,?(?<!\b(?:is|I|if|not) \w+,?)|;)/i;
const CONDITION =
  /\b(?:if|unless|whether|otherwise|assuming|as long as)\b|^(?:had|were|should|when|provided|suppose)\b/i;
const UNREAL = /\b(?:would|could|might|may|maybe|perhaps)\b|['’]d\b/i;
const NEGATION = /\b(?:not|never|cannot|neither|nor|than|instead of)\b|n['’]t\b/i;
/** Words that bring in someone else's. */
const QUOTING = /\b(?:says?|said|wr[io]tes?|reads|claims|with)\W*$|\b(?:example|according to the re(?:ply|sponse))\b/i;
/** Words that make a label one that is on offer, or one that the judge withholds. */
const WITHHELD = /\b(?:expected|format|options?|cannot|(?:I|we) \w+(?: not|n['’]t))\b|\bnot\W*$/i;

const VERDICT = String.raw`(?:my (?:final )?\w+|(?:the |my |our )?(?:(?:final|overall|correct|appropriate|candidate) )*(?:verdict|answer|judge?ment|decision|conclusion|result|rating|grade|score|evaluation|assessment|label|output))(?: here| (?:to|for|on) th\w+ \w+(?: question)?)?`;
const ADVERB = '(?: (?:therefore|thus|still|clearly|definitely))?';
const IS = `(?: is| remains|['’]s| (?:must|should|would|has to) be)${ADVERB}(?: an?(?: clear)?)?`;
const I_GIVE = String.raw`(?:I|we)(?:['’]\w+| am| will| must| would| have to)?${ADVERB} (?:say|answer|give|rate|mark|conclude|choose|(?:respond|go|going) with)(?: (?:it|this|th\w+ \w+))?(?: as| an?)?`;
/** A clause whose last word is the label: "Verdict:", "my answer is", "it is", "I give it a". */
const ANNOUNCEMENT = new RegExp(
  `(?:^|[,:–—-] ?|\\b(?:and|but|I (?:think|believe|conclude)(?: that)?) )(?:${VERDICT}(?:${IS})?|(?:it|this|that)${IS}|${I_GIVE})[ :=|>→–—-]*$`,
  'i',
);
/** A finding that the label sums up. NeMo Gym's prompts ask for "… is different [[A!=B]]" and "… equivalent: [[A=B]]". */
const FINDING = /(?:[:|→⇒–—]|[-=]>| -|\b(?:equivalent|different|equal|the same))$/i;

/** What follows a label that holds only on a condition, is one of two, or is asked about. */
const QUALIFIED =
  /^[ ,:(–—-]*(?:(?:but )?(?:only )?(?:if|unless|provided|assuming)|only|or|otherwise|maybe|perhaps)\b|\?$/i;
/** What may follow a label that is given: nothing, a break, or a clause with a subject of its own. */
const FREE =
  /^[^\p{L}\p{N}]*$|^ ?[:;|–—-] |^ ?[–—]|^,? ?[\p{Lu}\p{Lo}]|^,? (?:because|since|as|due|(?:al)?though|not|rather|the|it|they|this|all|is (?:my|the) (?:final )?(?:answer|verdict))\b/u;
const SECOND_THOUGHT = /(?:^|[.!?\n])[^\p{L}\p{N}]{0,8}(?:but )?(?:wait|actually|on second thought|no(?=,))\b/iu;

/** Text without markup. Each field of a JSON object is a line. */
const plain = (text: string): string =>
  text
    .replace(/", ?(?="\w+":)/g, '\n')
    .replace(MARKUP, '')
    .replace(/[^\S\n]+/g, ' ');

const withoutAsides = (text: string): string => text.replace(/ ?\([^()]*\)|[()]/g, '');

function place(text: string, found: Occurrence): Placed {
  const near = text.slice(Math.max(0, found.start - REACH), found.start);
  const before = plain(near.slice(near.lastIndexOf('\n') + 1)).split(SENTENCE_END);
  const after = plain(text.slice(found.end, found.end + REACH));
  const stop = SENTENCE_END.exec(after);
  return {
    ...found,
    lead: withoutAsides((before.at(-1) ?? '').replace(/^(?:[\s>|•+-]|\d{1,2}(?= ?$)|\w\) )+/, '')).trim(),
    tail: after.slice(0, stop?.index).trimEnd() + (stop?.[0].includes('?') ? '?' : ''),
  };
}

/** Whether words lead to a verdict that is only supposed, or someone else's: "If so:", "Expected answer:". */
export const isSupposed = (lead: string): boolean =>
  [CONDITION, UNREAL, QUOTING, WITHHELD].some((words) => words.test(lead));

const isFree = ({ tail }: Placed): boolean => !QUALIFIED.test(tail) && FREE.test(withoutAsides(tail));

function isGiven(own: Placed): boolean {
  const clause = own.lead.replace(PREMISES, '').trim();
  if (!isFree(own) || CONDITION.test(clause)) return false;
  // A label may hold its own announcement, as in "Final Judgement: yes".
  if (/^(?:final)?$/i.test(clause)) return true;
  const announcement = ANNOUNCEMENT.exec(clause);
  // The first label is the one that affirms, so a denial does not lead to it.
  if (!announcement) return FINDING.test(clause) && !isSupposed(clause) && !(own.label === 0 && NEGATION.test(clause));
  // "I would say" announces only by itself. Next to anything more it may be what the judge would have said.
  if (UNREAL.test(announcement[0])) return announcement.index === 0 && own.tail === '';
  return !QUOTING.test(clause.slice(0, announcement.index));
}

/** Whether two different labels in a row are items of a list: side by side, or both given with no sentence between. */
function areListed(text: string, first: Placed | undefined, second: Placed | undefined): boolean {
  if (!first || !second || first.label === second.label) return false;
  const gap = plain(text.slice(first.end, second.start));
  if (/^[ ,/|]*(?:or|and|vs\.?)? ?$/i.test(withoutAsides(gap))) return true;
  const isParagraph = /\n ?\n ?$/.test(gap) && second.tail === '';
  const between = gap.split(SENTENCE_END).slice(1, -1);
  if (isParagraph || between.some((sentence) => /\p{L}/u.test(sentence))) return false;
  return (
    isGiven(first) && isGiven(second) && !ANNOUNCEMENT.test(second.lead) && (first.lead === '') === (second.lead === '')
  );
}

/** A mention that could be a verdict in words that this rule does not know, as in "but on reflection [[YES]]". */
function mayBeGiven(own: Placed): boolean {
  const clause = own.lead.split(/[,;]/).at(-1) ?? '';
  const isDenied = NEGATION.test(clause) || /\b(?:no|[Nn]othing) [a-z]/.test(clause);
  const endsSentence = isFree(own) && own.tail.split(' ').length <= 3;
  return endsSentence && !isDenied && !CONDITION.test(own.lead) && !UNREAL.test(own.lead);
}

/** The last label that is given. `'doubt'` if what follows may take it back, and undefined if all are only mentioned. */
export function lastGiven(text: string, found: readonly Occurrence[]): number | 'doubt' | undefined {
  // The usual reply: one label, which is all of the last line.
  const [only] = found;
  if (found.length === 1 && only?.end === text.length && text[only.start - 1] === '\n') return only.label;
  const labels = found.map((each) => place(text, each));
  const rivals = new Set<number>();
  for (const [at, own] of [...labels.entries()].reverse()) {
    if (areListed(text, labels[at - 1], own) || areListed(text, own, labels[at + 1])) continue;
    if (isGiven(own)) {
      rivals.delete(own.label);
      return rivals.size > 0 || SECOND_THOUGHT.test(text.slice(own.end)) ? 'doubt' : own.label;
    }
    if (mayBeGiven(own)) rivals.add(own.label);
  }
  return rivals.size > 0 ? 'doubt' : undefined;
}
