import { BadRow, type Fields, type Log, stringifyJson } from 'ng-gym';
import { checkChoiceGold, demandGold } from 'ng-gym/math';
import { nearest, refuseOptions } from 'ng-gym/toolkit';
import { type Config, isChoice } from './config.ts';

const KEYS = ['ground_truth', 'expected_answer'];
/** Where GSM8K and MATH keep the gold. They are read only in a row without our own keys. */
const PUBLISHED_KEYS = ['answer', 'solution'];
const GOLD_KEYS = [...KEYS, ...PUBLISHED_KEYS];

function keyOf(fields: Fields): string {
  const own = KEYS.some((name) => name in fields);
  if (!own) refuseOptions(fields, 'ground_truth');
  const given = (own ? KEYS : PUBLISHED_KEYS).filter((name) => fields[name] !== undefined && fields[name] !== null);
  // A table that has both columns leaves one of the cells empty.
  const key = given.find((name) => fields[name] !== '') ?? given[0];
  if (!key) {
    const others = Object.keys(fields).filter((name) => !GOLD_KEYS.includes(name));
    const slip = GOLD_KEYS.map((name) => nearest(name, others)).find(Boolean);
    const fix = slip ? `rename "${slip}" to "ground_truth"` : 'add ground_truth or expected_answer';
    throw new BadRow(`the gold answer is missing; ${fix}`);
  }
  return key;
}

/** The gold of a row, or of an item's metadata, as text. Throws `BadRow` if it has none. */
export function goldOf(fields: Fields): string {
  const key = keyOf(fields);
  const gold = fields[key];
  if (typeof gold === 'string' || typeof gold === 'number' || typeof gold === 'bigint') return String(gold);
  throw new BadRow(`${key} must be a text or a number, not ${stringifyJson(gold).slice(0, 80)}`);
}

/** Throws `BadRow` for a gold that no answer could match, and warns of one that may be misread. */
export function demandReadable(row: Fields, config: Config, log: Log): void {
  const gold = goldOf(row);
  if (!isChoice(config)) {
    demandGold(gold, { row, log, decimalMark: config.decimal_mark ?? undefined });
    return;
  }
  const problem = checkChoiceGold(gold);
  if (!problem) return;
  const fix = 'give one letter, or set verifier_type: math';
  throw new BadRow(`the gold answer ${JSON.stringify(gold.slice(0, 200))} cannot be read: ${problem}; ${fix}`);
}
