/** Which option a gold names. `2` may be the third option, the second, or the one that reads "2". */
import { BadRow, type Fields, stringifyJson, UsageError } from 'ng-gym';
import { letterAt, type Option } from './layouts.ts';

export const READINGS = ['label', 'text', 'index_from_0', 'index_from_1'] as const;
export type Reading = (typeof READINGS)[number];

/** A row's gold, with the place of the option that it names under each reading that fits it. */
export interface Gold {
  readonly column: string;
  readonly value: unknown;
  readonly places: ReadonlyMap<Reading, number>;
}

const plain = (text: string): string => text.normalize('NFKC').trim().toLowerCase();

export function goldOf(column: string, value: unknown, options: readonly Option[]): Gold {
  const [only, ...others] = [value].flat();
  const text = others.length > 0 || typeof only === 'object' ? '' : String(only).trim();
  const label = plain(text).replace(/^(?:option |choice )?\(?(\w+)[.)]?$/, '$1');
  // pandas writes the integers of a column with gaps as 2.0.
  const number = /^\d+(?:\.0+)?$/.test(plain(text)) ? Number(plain(text)) : Number.NaN;
  const exact = options.findIndex((option) => option.text === text);
  const labelled = options.findIndex((option, at) => plain(option.label || letterAt(at)) === label);
  const found: Record<Reading, number> = {
    label: labelled,
    text: exact >= 0 ? exact : options.findIndex((option) => plain(option.text) === plain(text)),
    index_from_0: number,
    index_from_1: number - 1,
  };
  // A row that labels its own options means those labels.
  const fitting = options[labelled]?.label
    ? (['label'] as const)
    : READINGS.filter((each) => options[found[each]]?.text);
  return { column, value, places: new Map(fitting.map((reading) => [reading, found[reading]])) };
}

const shown = ({ column, value }: Gold): string => `"${column}" is ${stringifyJson(value).slice(0, 60)}`;

const choiceOf = (readings: Iterable<Reading>, key: string): string =>
  `say which by adding ${[...readings].map((reading) => `${key}=${reading}`).join(' or ')}`;

function doubt(gold: Gold, readings: readonly Reading[], key: string): string | undefined {
  const letters = new Set(readings.map((reading) => letterAt(gold.places.get(reading) as number)));
  if (letters.size < 2) return undefined;
  return `${shown(gold)}, which could name option ${[...letters].join(' or ')}; ${choiceOf(readings, key)}`;
}

/** The place of the option that a gold names. `key` is the override that states a reading. Throws `BadRow`. */
export function placeOf(gold: Gold, stated: Reading | undefined, key: string): number {
  const readings = [...gold.places.keys()].filter((reading) => reading === (stated ?? reading));
  const [first] = readings;
  if (!first) {
    const under = stated ? ` under gold_is: ${stated}` : '';
    throw new BadRow(`${shown(gold)}, which names no option${under}; give one option's letter, index or text`);
  }
  const problem = doubt(gold, readings, key);
  if (problem) throw new BadRow(problem);
  return gold.places.get(first) as number;
}

export interface PlacedGold {
  readonly place: string;
  readonly gold: Gold;
}

/** The one reading that fits all the golds of a file. `likely` stands where the golds leave a doubt. */
export function settle(golds: readonly PlacedGold[], likely: Reading | undefined, key: string): Fields {
  const sound = golds.filter(({ gold }) => gold.places.size > 0);
  const against = (reading: Reading): PlacedGold | undefined => sound.find(({ gold }) => !gold.places.has(reading));
  const readings = READINGS.filter((reading) => !against(reading));
  if (sound.length === 0) return {};
  if (likely && readings.includes(likely)) return { gold_is: likely };
  if (readings.length > 0) {
    for (const { place, gold } of sound) {
      const problem = doubt(gold, readings, key);
      if (problem) throw new UsageError(`${place}: no row of the file settles how its golds are meant: ${problem}`);
    }
    return { gold_is: readings[0] };
  }
  // Letters in some rows and texts in others leave no doubt. An index that fits only some rows does.
  const indexed = sound.find(({ gold }) => !gold.places.has('label') && !gold.places.has('text'));
  if (!indexed) return {};
  const used = READINGS.filter((reading) => sound.some(({ gold }) => gold.places.has(reading)));
  const clashes = used.map((reading) => {
    const { place, gold } = against(reading) as PlacedGold;
    return `${place}: ${shown(gold)}, which is no ${reading}`;
  });
  throw new UsageError([...clashes, `the golds are not all meant in one way; mend them, or ${choiceOf(used, key)}`]);
}
