/** Python's `difflib.SequenceMatcher(None, a, b).ratio()`, to the last digit. */

/** From this length on, a character that makes up more than a hundredth of `b` starts no match. */
const POPULAR_FROM = 200;

/** The half-open ranges of `a` and `b` that are yet to be matched. */
type Window = readonly [aFrom: number, aTo: number, bFrom: number, bTo: number];

const codePoints = (text: string): number[] => Array.from(text, (character) => character.codePointAt(0) as number);

/** Where each character of `b` stands, but for the popular ones. */
function placesIn(b: readonly number[]): Map<number, number[]> {
  const places = new Map<number, number[]>();
  for (const [at, character] of b.entries()) {
    if (!places.get(character)?.push(at)) places.set(character, [at]);
  }
  const most = b.length >= POPULAR_FROM ? Math.floor(b.length / 100) + 1 : Infinity;
  return new Map([...places].filter(([, list]) => list.length <= most));
}

/** Twice the characters in matching blocks, over those of both texts. The longest block is taken first. */
export function similarity(first: string, second: string): number {
  if (first === '' && second === '') return 1;
  const [a, b] = [codePoints(first), codePoints(second)];
  const places = placesIn(b);
  // The length of the match that ends at each place of `b`, and the step at which that was written.
  const [lengths, steps] = [new Int32Array(b.length), new Float64Array(b.length)];
  let step = 0;

  const longestIn = ([aFrom, aTo, bFrom, bTo]: Window): [i: number, j: number, size: number] => {
    let [i, j, size] = [aFrom, bFrom, 0];
    step++;
    for (let at = aFrom; at < aTo; at++) {
      const list = places.get(a[at] as number) ?? [];
      step++;
      // Backwards, so that each place still holds the step before. Among equals, the earliest wins.
      for (let nth = list.length - 1; nth >= 0 && (list[nth] as number) >= bFrom; nth--) {
        const place = list[nth] as number;
        if (place >= bTo) continue;
        const length = steps[place - 1] === step - 1 ? (lengths[place - 1] as number) + 1 : 1;
        lengths[place] = length;
        steps[place] = step;
        if (length > size || (length === size && i === at - length + 1))
          [i, j, size] = [at - length + 1, place - length + 1, length];
      }
    }
    for (; i > aFrom && j > bFrom && a[i - 1] === b[j - 1]; size++) [i, j] = [i - 1, j - 1];
    while (i + size < aTo && j + size < bTo && a[i + size] === b[j + size]) size++;
    return [i, j, size];
  };

  let matched = 0;
  const windows: Window[] = [[0, a.length, 0, b.length]];
  for (let window = windows.pop(); window; window = windows.pop()) {
    const [i, j, size] = longestIn(window);
    matched += size;
    if (size > 0) windows.push([window[0], i, window[2], j], [i + size, window[1], j + size, window[3]]);
  }
  return (2 * matched) / (a.length + b.length);
}
