/** A 3×3 cube as 54 facelets: the faces URFDLB, each read row by row as on the standard net. */
import { seededRandom } from 'ng-gym';

export const FACES = 'URFDLB';
export const SOLVED = [...FACES].map((face) => face.repeat(9)).join('');
export const MOVES: readonly string[] = [...FACES].flatMap((face) => [face, `${face}2`, `${face}'`]);

type Vector = readonly [number, number, number];
/** Each face's outward direction, and the directions in which its columns and its rows count up. */
// biome-ignore format: a table
const FRAMES: readonly (readonly [Vector, Vector, Vector])[] = [
  [[0, 1, 0], [1, 0, 0], [0, 0, 1]],
  [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
  [[0, 0, 1], [1, 0, 0], [0, -1, 0]],
  [[0, -1, 0], [1, 0, 0], [0, 0, -1]],
  [[-1, 0, 0], [0, 0, 1], [0, -1, 0]],
  [[0, 0, -1], [-1, 0, 0], [0, -1, 0]],
];
const vector = (part: (axis: 0 | 1 | 2) => number): Vector => [part(0), part(1), part(2)];
const PLACES = FRAMES.flatMap(([out, across, down]) =>
  Array.from({ length: 9 }, (_, at) =>
    vector((axis) => 2 * out[axis] + ((at % 3) - 1) * across[axis] + (Math.floor(at / 3) - 1) * down[axis]),
  ),
);

/** For each facelet, the one that a clockwise quarter turn brings there. */
function quarterTurn(n: Vector): number[] {
  const names = PLACES.map(String);
  return PLACES.map((p, index) => {
    const height = n[0] * p[0] + n[1] * p[1] + n[2] * p[2];
    const cross: Vector = [n[1] * p[2] - n[2] * p[1], n[2] * p[0] - n[0] * p[2], n[0] * p[1] - n[1] * p[0]];
    return height < 1 ? index : names.indexOf(String(vector((axis) => cross[axis] + height * n[axis])));
  });
}

const SOURCES = FRAMES.flatMap(([out]) => {
  const once = quarterTurn(out);
  const again = (sources: number[]): number[] => sources.map((from) => once[from] as number);
  return [once, again(once), again(again(once))];
});
const scratch = Buffer.alloc(54);

/** The facelets after one of `MOVES`. */
export function turn(facelets: string, move: string): string {
  const sources = SOURCES[MOVES.indexOf(move)] as number[];
  for (let at = 0; at < 54; at++) scratch[at] = facelets.charCodeAt(sources[at] as number);
  return scratch.toString('latin1');
}

export const scrambled = (moves: readonly string[]): string => moves.reduce(turn, SOLVED);

/** A seed's scramble: no two neighbouring moves on one face, none that merge across the opposite face, never solved. */
export function scrambleOf(seed: number, depth: number): string[] {
  const random = seededRandom(seed);
  let moves: string[] = [];
  let facelets = SOLVED;
  while (moves.length < depth) {
    const move = MOVES[Math.floor(random() * MOVES.length)] as string;
    const [longer, next] = [extended(moves, move), turn(facelets, move)];
    if (longer.length > moves.length && next !== SOLVED) [moves, facelets] = [longer, next];
  }
  return moves;
}

const faceOf = (move: string | undefined): number => (move ? FACES.indexOf(move.charAt(0)) : -1);

/** A sequence with one more move, merged into an earlier one of its face where only the opposite face lies between. */
export function extended(path: readonly string[], move: string): string[] {
  const face = faceOf(move);
  const at = path.length - (faceOf(path.at(-1)) === (face + 3) % 6 ? 2 : 1);
  if (at < 0 || faceOf(path[at]) !== face) return [...path, move];
  const quarters = ((MOVES.indexOf(path[at] as string) % 3) + (MOVES.indexOf(move) % 3) + 2) % 4;
  return quarters === 0
    ? path.toSpliced(at, 1)
    : path.map((each, index) => (index === at ? (MOVES[face * 3 + quarters - 1] as string) : each));
}

const TABLE_DEPTH = 4;
/** No position is further from solved. */
const DIAMETER = 20;
let table: Map<string, number> | undefined;

function nearSolved(): Map<string, number> {
  const depths = new Map([[SOLVED, 0]]);
  for (const [facelets, depth] of depths) {
    if (depth === TABLE_DEPTH) break;
    for (const move of MOVES) {
      const next = turn(facelets, move);
      if (!depths.has(next)) depths.set(next, depth + 1);
    }
  }
  return depths;
}

/** Moves from solved: exact up to four, and beyond that the bound given by a known path from solved. */
export function distanceOf(facelets: string, path: readonly string[]): number {
  table ??= nearSolved();
  return table.get(facelets) ?? Math.min(path.length, DIAMETER);
}
