import type { Cursor } from './cursor.ts';
import { decimalNode } from './literals.ts';
import { Malformed } from './tokenize.ts';
import { apply, type Node } from './tree.ts';
import { canonicalUnit, PERCENT_WORDS, POWER_AFTER, POWER_BEFORE, SCALES, unitNamed } from './units.ts';

/** Words after a value that change or withdraw it, so that they cannot be dropped as a unit would be. */
const QUALIFIERS =
  /^(?:not|no|isn|maybe|perhaps|possibly|probably|least|most|than|wrong|incorrect|false|plus|minus|factorial|squared|cubed|halves|thirds|fourths|fifths|tenths|hundredths|dozen|if|unless|except)$/;

export const quantity = (value: Node, name: string): Node => ({ kind: 'quantity', name, args: [value] });

/** Whether a unit starts at the cursor. */
export function startsUnit(cursor: Cursor): boolean {
  const isWord = (ahead: number): boolean => cursor.peek(ahead).kind === 'word';
  const sign = cursor.sign();
  if (sign === '\\frac') return cursor.sign(1) === '{' && isWord(2) && unitNamed(cursor.peek(2).text) !== undefined;
  if (sign === '(' || sign === '{' || sign === '/' || sign === '\\mu') return isWord(1) && cursor.sign(2) !== '=';
  const { text } = cursor.peek();
  return isWord(0) && !(/^[abcpqrtuxyz]$/.test(text) && !isWord(1));
}

function readPower(cursor: Cursor): number {
  if (!cursor.take('^')) return 1;
  const braced = cursor.take('{');
  const power = (cursor.take('-') ? -1 : 1) * Number(cursor.next().text);
  if (braced) cursor.expect('}');
  if (Number.isNaN(power)) throw new Malformed('a unit has no power');
  return power;
}

function readFactors(cursor: Cursor, factors: [string, number][]): void {
  let direction = 1;
  let pending = 1;
  let open = 0;
  for (;;) {
    const { kind, text } = cursor.peek();
    const lower = text.toLowerCase();
    const last = factors.at(-1);
    const joinsWords = cursor.peek(1).kind === 'word' || cursor.sign(1) === '(';
    if (kind === 'word') {
      cursor.next();
      if (last && POWER_AFTER.has(lower)) last[1] *= POWER_AFTER.get(lower) ?? 1;
      else if (QUALIFIERS.test(lower) || (cursor.done && QUALIFIERS.test(`${lower}s`)))
        throw new Malformed(`"${text}" qualifies the value`);
      else if (lower === 'per') direction = -1;
      else if (POWER_BEFORE.has(lower) && (cursor.peek().kind === 'word' || cursor.sign() === '.')) {
        pending = POWER_BEFORE.get(lower) ?? 1;
      } else if (!(lower === 'in' && cursor.peek().kind === 'word' && cursor.peek().text !== 'per')) {
        factors.push([text, direction * pending * readPower(cursor)]);
        pending = 1;
      }
      continue;
    }
    if (text === '\\mu' && joinsWords) {
      cursor.next();
      factors.push([`micro${unitNamed(cursor.next().text) ?? ''}`, direction * readPower(cursor)]);
      continue;
    }
    if ((text === '(' || text === '{') && joinsWords) open++;
    else if ((text === ')' || text === '}') && open > 0) {
      open--;
      if (cursor.sign(1) === '{') direction = -1;
      if (cursor.sign(1) === '^' && last) {
        cursor.next();
        last[1] *= readPower(cursor);
        continue;
      }
    } else if (text === '/' && joinsWords) direction = -1;
    else if (!(text === '.' || (text === '\\frac' && startsUnit(cursor)) || (/^[*'-]$/.test(text) && joinsWords)))
      return;
    cursor.next();
  }
}

/** Applies the words at the cursor to `value`: a scale such as "million", then "percent" or a unit. */
export function readSuffix(cursor: Cursor, value: Node): Node {
  let result = value;
  const word = (): string => (cursor.peek().kind === 'word' ? cursor.peek().text.toLowerCase() : '');
  let zeros = 0;
  for (; SCALES.has(word()) && zeros < 100; cursor.next()) zeros += SCALES.get(word()) ?? 0;
  if (zeros > 0) {
    const scale = decimalNode('1', '', zeros);
    result =
      result.kind === 'quantity'
        ? quantity(apply('mul', result.args[0], scale), result.name)
        : apply('mul', result, scale);
  }
  if (PERCENT_WORDS.has(word()) || (word() === 'per' && cursor.peek(1).text === 'cent')) {
    cursor.at += word() === 'per' ? 2 : 1;
    result = apply('percent', result);
  }
  if (!startsUnit(cursor)) return result;
  const factors: [string, number][] = result.kind === 'quantity' ? [[result.name, 1]] : [];
  const start = cursor.at;
  readFactors(cursor, factors);
  if (cursor.at === start || factors.length === 0) throw new Malformed('a unit is incomplete');
  if (result.kind !== 'quantity') return quantity(result, canonicalUnit(factors));
  const added = factors.filter(([name], index) => index === 0 || unitNamed(name) !== result.name);
  return quantity(result.args[0], canonicalUnit(added));
}
