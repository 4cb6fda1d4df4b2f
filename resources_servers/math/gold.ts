import { BadRow, type Fields, type Log, stringifyJson } from 'ng-gym';
import { checkChoiceGold, checkGold, goldWarning } from 'ng-gym/math';
import { nearest } from 'ng-gym/toolkit';
import { type Config, isChoice } from './config.ts';

const KEYS = ['ground_truth', 'expected_answer'];

/** The gold of a row, or of an item's metadata, as text. Throws `BadRow` if it has none. */
export function goldOf(fields: Fields): string {
  const given = KEYS.filter((name) => fields[name] !== undefined && fields[name] !== null);
  // A table that has both columns leaves one of the cells empty.
  const key = given.find((name) => fields[name] !== '') ?? given[0];
  if (!key) {
    const others = Object.keys(fields).filter((name) => !KEYS.includes(name));
    const slip = KEYS.map((name) => nearest(name, others)).find(Boolean) ?? others.find((name) => name === 'answer');
    const fix = slip ? `rename "${slip}" to "ground_truth"` : 'add ground_truth or expected_answer';
    throw new BadRow(`the gold answer is missing; ${fix}`);
  }
  const gold = fields[key];
  if (typeof gold === 'string' || typeof gold === 'number' || typeof gold === 'bigint') return String(gold);
  throw new BadRow(`${key} must be a text or a number, not ${stringifyJson(gold).slice(0, 80)}`);
}

/** Throws `BadRow` for a gold that no answer could match, and warns of one that may be misread. */
export function demandReadable(gold: string, config: Config, log: Log): void {
  const warning = isChoice(config) ? undefined : goldWarning(gold);
  if (warning) log.warnOnce(warning);
  const problem = isChoice(config) ? checkChoiceGold(gold) : checkGold(gold);
  if (!problem) return;
  const fix = isChoice(config) ? 'give one letter, or set verifier_type: math' : 'write it as bare LaTeX';
  throw new BadRow(`the gold answer ${JSON.stringify(gold.slice(0, 200))} cannot be read: ${problem}; ${fix}`);
}
