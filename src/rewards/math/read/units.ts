/** Names of units, and their canonical form. */

/** Each entry is one unit; its first name is the canonical one. Plurals in -s are found without being listed. */
const NAMES = `m meter metre|cm centimeter centimetre|mm millimeter millimetre|km kilometer kilometre|nm nanometer|dm decimeter
|in inch inches|ft foot feet|yd yard|mi mile|acre|ha hectare|g gram|kg kilogram kilo|mg milligram|lb pound|oz ounce|ton tonne
|l liter litre|ml milliliter millilitre|gal gallon|qt quart|pint|cup|s sec second|ms millisecond|min minute|h hr hour|day
|week|month|yr year|dollar usd buck|cent|euro eur|yen yuan|rupee|deg degree|rad radian|celsius centigrade|fahrenheit
|k kelvin|n newton|j joule|kj kilojoule|w watt|kw kilowatt|v volt|ohm|amp ampere|hz hertz|pa pascal|kpa|atm|ev|mev|mol mole
|cal calorie|kcal|unit|mph|kph kmph|cc`;

const UNITS = new Map(
  NAMES.split('|').flatMap((entry) => {
    const names = entry.trim().split(' ');
    return names.map((name): [string, string] => [name, names[0] ?? name]);
  }),
);
const CANONICAL = new Set(UNITS.values());
const COMPOUNDS = new Map([
  ['mph', { mi: 1, h: -1 }],
  ['kph', { km: 1, h: -1 }],
  ['cc', { cm: 3 }],
]);

/** Words that raise the next unit to a power, and words that raise the one before. */
export const POWER_BEFORE = new Map(Object.entries({ square: 2, sq: 2, cubic: 3, cu: 3 }));
export const POWER_AFTER = new Map(Object.entries({ squared: 2, cubed: 3 }));
export const SCALES = new Map(
  Object.entries({ hundred: 2, thousand: 3, million: 6, billion: 9, trillion: 12, 万: 4, 亿: 8 }),
);
export const PERCENT_WORDS = new Set(['percent', 'pct', 'percentage']);

const singular = (word: string): string => (word.length > 2 ? word.replace(/ies$/, 'y').replace(/s$/, '') : word);

/** The canonical name of a known unit. */
export function unitNamed(word: string): string | undefined {
  const lower = word.toLowerCase();
  return UNITS.get(lower) ?? UNITS.get(singular(lower));
}

/** Whether letters after a number are a unit even in math mode, where they could be a product of variables. */
export const isPlainUnit = (word: string): boolean =>
  word.length > 1 && !/^(?:mg|ms|nm|dm|ha|pa|ev|kw|kj|in|cc|hr|qt|yd|mi|yr|hz)$/.test(word) && !!unitNamed(word);

/** A product of powers of units in one order and spelling. Other nouns count only where no known unit is named. */
export function canonicalUnit(factors: readonly (readonly [word: string, power: number])[]): string {
  const known = new Map<string, number>();
  for (const [word, power] of factors) {
    const onScale = known.has('deg') && /^(?:c|f|celsius|centigrade|fahrenheit)$/i.test(word);
    const name = onScale ? (/^c/i.test(word) ? 'celsius' : 'fahrenheit') : unitNamed(word);
    if (name === undefined) continue;
    if (onScale) known.delete('deg');
    for (const [part, times] of Object.entries(COMPOUNDS.get(name) ?? { [name]: 1 })) {
      known.set(part, (known.get(part) ?? 0) + power * times);
    }
  }
  const parts = [...known].map(([name, power]) => (power === 1 ? name : `${name}^${power}`));
  return (known.size > 0 ? parts : factors.map(([word]) => singular(word.toLowerCase()))).sort().join(' ');
}

/** Whether two canonical units can name the same thing. Counted nouns agree if they share a word. */
export function unitsAgree(a: string, b: string): boolean {
  if (a === b) return true;
  const [first, second] = [a.split(' '), b.split(' ')];
  const isNoun = (word: string): boolean => !CANONICAL.has(word) && /^\p{L}+$/u.test(word);
  if (first.some((word) => isNoun(word) && second.includes(word))) return true;
  return /^(?:celsius deg|deg fahrenheit)$/.test([a, b].sort().join(' '));
}
