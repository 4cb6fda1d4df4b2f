/** Reads a move, and whether there was thinking, in one reply. */
import { type Item, isFunctionCall, isMessage, isObject, reasoningOf, splitThinking, textOf } from 'ng-gym';
import { MOVES } from './cube.ts';

export type Thinking = 'some' | 'empty' | 'none';

const MOVE = String.raw`([URFDLB](?:2|['’′])?)(?![\p{L}\p{N}]|['’′]\p{L})`;
const CUE = String.raw`\b(?:[Cc]ho(?:o?se|ice)|[Mm]ove|[Aa]pply(?:ing)?|[Pp]lay|[Pp]erform|[Pp]ick|[Tt]ry|[Aa]nswer|apply_move)`;
const CUED = new RegExp(`(?<!(?:not|n't|never) )${CUE}(?: (?:is|the|will be|move))*[\\s:=*"'\`(]{1,8}${MOVE}`, 'gu');
const BARE = new RegExp(`^[*"\`]*${MOVE}(?:[ ,]+[URFDLB][2'’′]?)*[*"\`.]*$`, 'u');

/** The first move of a sequence, or null if that is none of the 18. */
export function firstMove(value: unknown): string | null {
  const text: unknown = Array.isArray(value) ? value[0] : value;
  if (typeof text !== 'string') return null;
  if (MOVES.includes(text)) return text;
  const move = (text.trim().split(/[\s,]/, 1)[0] as string).replace(/[’′]/, "'");
  return MOVES.includes(move) ? move : null;
}

function objectIn(value: unknown): Record<string, unknown> {
  try {
    const parsed = typeof value === 'string' ? JSON.parse(value) : value;
    return isObject(parsed) ? parsed : {};
  } catch {
    return {};
  }
}

const textIn = (output: readonly Item[]): string =>
  output.map((item) => (isMessage(item) ? textOf(item.content) : '')).join('');
const moveOfCall = ({ name, arguments: args }: Readonly<Record<string, unknown>>): string | null =>
  name === 'apply_move' ? firstMove(objectIn(args).move) : null;

/** A native call comes first, then one in tags, then prose. A bad call is not rescued by the prose around it. */
export function moveIn(output: readonly Item[]): string | null {
  const native = output.find(isFunctionCall);
  if (native) return moveOfCall(native);
  const text = splitThinking(textIn(output)).answer.trim();
  const tagged = /<tool_call>(.*?)(?:<\/tool_call>|$)/s.exec(text)?.[1];
  if (tagged !== undefined) return moveOfCall(objectIn(tagged.slice(tagged.indexOf('{'), tagged.lastIndexOf('}') + 1)));
  return firstMove((BARE.exec(text) ?? [...text.matchAll(CUED)].at(-1))?.[1]);
}

export function thinkingIn(output: readonly Item[]): Thinking {
  if (output.some((item) => item.type === 'reasoning' && (item.encrypted_content || reasoningOf(item).trim()))) {
    return 'some';
  }
  const text = textIn(output);
  if (splitThinking(text).thinking) return 'some';
  return /<\/think>/i.test(text) || output.some(({ type }) => type === 'reasoning') ? 'empty' : 'none';
}
