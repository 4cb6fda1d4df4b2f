/** Language detection. The models are large, so each loads when a check first needs it. */

const BY_ELD =
  'am ar az be bg bn ca cs da de el en es et eu fa fi fr gu he hi hr hu hy is it ja ka kn ko ku lo lt lv ml mr ms nl ' +
  'no or pa pl pt ro ru sk sl sq sr sv ta te th tl tr uk ur vi yo zh zh-cn zh-tw';
/** Languages that eld lacks, by their three-letter codes. */
const BY_FRANC: Readonly<Record<string, string>> = { ne: 'npi', sw: 'swh', id: 'ind', so: 'som' };
const RIVALS = ['hin', 'mar', 'eng', 'spa', 'por', 'fra', 'deu', 'ita', 'nld', 'tur', 'pol', 'vie', 'tgl'];
/** eld reads only the start of a text, so a long one is put to it in pieces. */
const PIECE = /.{1,160}\S{0,40}/gsu;
const MAX_PIECES = 64;

export const LANGUAGES = [...BY_ELD.split(' '), ...Object.keys(BY_FRANC)];

/** Whether most of a text is in a language. A text without letters is in none. */
export async function isIn(language: string, text: string): Promise<boolean> {
  if (BY_FRANC[language]) {
    const { franc } = await import('franc-min');
    return franc(text, { only: [...Object.values(BY_FRANC), ...RIVALS] }) === BY_FRANC[language];
  }
  const { eld } = await import('eld/small');
  const pieces = text.match(PIECE) ?? [];
  const stride = Math.ceil(pieces.length / MAX_PIECES);
  const votes = new Map<string, number>();
  for (const piece of pieces.filter((_, place) => place % stride === 0)) {
    const found = eld.detect(piece).language;
    if (found) votes.set(found, (votes.get(found) ?? 0) + piece.length);
  }
  return [...votes].sort(([, a], [, b]) => b - a)[0]?.[0] === language.slice(0, 2);
}
