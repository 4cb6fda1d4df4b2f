/** Some endpoints refuse a request whose prompt fits, because the prompt and the token limit together do not. */

const CONTEXT =
  /(?:context (?:length|window|size|limit)(?: is| of)?(?: only)? \(?|\d > |must be <= )(\d+)(?![\d ]*\+)/i;
const TOTAL = /requested (?:a total of |about )?(\d+) tokens/i;
const PROMPT = /request has (\d+) input tokens|(\d+) \+ \d+ >|(\d+) `inputs` tokens/i;
/** The limit alone is too high, whatever the prompt. */
const CEILING = /(?:supports at most|\w*max_\w*tokens\W{0,3}\d+ >) (\d+)/i;
const PAST_CONTEXT = /cannot be greater than max_model_len/i;

const numberIn = (text: string, pattern: RegExp): number => Number(pattern.exec(text)?.slice(1).find(Boolean));

/**
 * The token limit to ask again with, after a refusal in these words. `'none'` if the limit is to blame and the words
 * do not tell the room: with no limit, an engine fills what is left. Undefined if no lower limit would help.
 */
export function roomLeft(complaint: string, limit: number, isOverflow: boolean): number | 'none' | undefined {
  const ceiling = numberIn(complaint, CEILING);
  if (ceiling < limit) return ceiling;
  if (!isOverflow) return PAST_CONTEXT.test(complaint) ? 'none' : undefined;
  if (!new RegExp(`\\b${limit}\\b`).test(complaint)) return undefined;
  const prompt = numberIn(complaint, PROMPT) || numberIn(complaint, TOTAL) - limit;
  // Some engines refuse a sum that equals the context too.
  const room = Math.min(numberIn(complaint, CONTEXT) - prompt, limit - 1);
  if (Number.isNaN(room)) return 'none';
  return room > 0 ? room : undefined;
}
