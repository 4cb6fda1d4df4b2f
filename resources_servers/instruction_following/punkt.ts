/** Sentences as NLTK's Punkt finds them in English. Short lists stand in for its trained vocabulary. */

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

/** Punkt knows neither `e.g` nor `etc`, so those end a sentence. */
const ABBREVIATIONS = setOf(`mr mrs ms dr prof st jr sr messrs gen sen rep lt col maj adm ph.d m.b.a inc ltd co corp
  bros vs ave ft mg yr ct ok ill jan feb aug sep sept oct nov dec tues wed fri a.m p.m a.d u.s u.s.a u.k u.n d.c n.y l.a
  calif fla c d e f g h k l m n p r s t v w`);
/** After these, "1." is a list's marker and ends nothing. */
const HEADINGS = setOf('business credit financing international letters leisure notable review who');
/** Capitalised, these open a sentence even after an abbreviation. */
const OPENERS = setOf(`the this these it he they there i but however in if when while yet so some most many even since
  although though both thus instead indeed similarly moreover meanwhile nevertheless despite under among according
  then therefore hence let also here because after before given using otherwise perhaps maybe please`);
/** These are no names, so a letter before them is no initial. */
const COMMON = setOf(
  'a an and as at by for from how is no not now of on or our she that to wait we what which why with you',
);

const SIGN = String.raw`[!?"'()[\]{}*:;@‘’“”«»]`;
const RUN = String.raw`-{2,}|\.{2,}|(?:\.\s){2,}\.`;
const WORD = new RegExp(String.raw`${RUN}|[^\s"\x60()[\]{}:;&#*@,-]\S*?(?=,?(?:\s|$|${SIGN}|${RUN}))|\S`, 'gu');
const STOP = new RegExp(`[.!?](?=${SIGN}|$)`, 'g');
const CLOSERS = /["')\]}‘’“”«»]+(?=\s|--|$)/y;

/** Whether a sentence ends between two words. `isPlain` says whether the text has a word in lower case too. */
function endsAt(word: string, next: string, isPlain: (word: string) => boolean): boolean {
  if (/^[.!?]$/.test(word)) return true;
  if (!word.endsWith('.')) return false;
  const stem = word.slice(0, -1).toLowerCase();
  const following = next.toLowerCase().replace(/(?<=.)\.$/, '');
  const isCapital = /^\p{Lu}/u.test(next);
  const isInitial = /^[\p{L}_]$/u.test(stem);
  if (/^\.+$/.test(stem) || ABBREVIATIONS.has(stem.slice(stem.lastIndexOf('-') + 1))) {
    return !isInitial && isCapital && OPENERS.has(following);
  }
  if (stem.endsWith(' ')) return false;
  if (!isInitial && !/^-?[.,]?\d[\d,.-]*$/.test(stem)) return true;
  if (/^\p{Ll}|^[;:,.!?]$/u.test(next)) return false;
  if (!isInitial) return !HEADINGS.has(following);
  return !isCapital || OPENERS.has(following) || COMMON.has(following) || isPlain(following);
}

/** The offsets just after each mark that ends a sentence. Of several marks between two spaces, only the last can. */
function endsIn(text: string): number[] {
  let plain: ReadonlySet<string> | undefined;
  const isPlain = (word: string): boolean => {
    plain ??= new Set(text.match(/\p{L}{2,}/gu));
    return plain.has(word);
  };
  const runs = [...text.matchAll(/\S+/g)];
  return runs.flatMap(({ 0: run, index }, place) => {
    const next = runs[place + 1];
    const stop = [...run.matchAll(STOP)].findLast((each) => next || each.index < run.length - 1);
    if (!stop) return [];
    const end = stop.index + 1;
    const around = end < run.length ? run.slice(0, end + 1) : `${run} ${next?.[0]}`;
    const words = around.match(WORD) ?? [];
    return words.slice(1).some((word, at) => endsAt(words[at] as string, word, isPlain)) ? index + end : [];
  });
}

/** A closing quote or bracket after the mark stays with its sentence. */
export function sentences(text: string): string[] {
  const space = /\s*/y;
  const cuts = endsIn(text).map((end) => {
    space.lastIndex = end;
    space.test(text);
    CLOSERS.lastIndex = space.lastIndex;
    return CLOSERS.test(text) ? CLOSERS.lastIndex : end;
  });
  return [0, ...cuts].map((from, at) => text.slice(from, cuts[at]).trim()).filter(Boolean);
}
