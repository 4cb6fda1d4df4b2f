/** One episode's state, what the policy sees of it, and its rewards. */
import type { Item } from 'ng-gym';
import type { Config } from './config.ts';
import { distanceOf, extended, FACES, SOLVED, scrambled, turn } from './cube.ts';
import { thinkingIn } from './reply.ts';

export interface Game {
  facelets: string;
  /** A sequence that leads from solved to here. */
  path: string[];
  distance: number;
  moves: string[];
  /** Moves tried, an invalid one included. */
  steps: number;
  reward: number;
  /** Steps made through the tool, which cannot see the thinking that led to them. */
  toolSteps: number;
}

/** Times the cube's diameter, this stays under 1, the least that a solve earns. */
const PER_MOVE_NEARER = 0.04;
const THINKING_REWARD = { some: 0.2, empty: -0.1, none: -0.2 };
const COLOURS: Readonly<Record<string, string>> = { U: 'W', R: 'R', F: 'G', D: 'Y', L: 'O', B: 'B' };

export function newGame(scramble: readonly string[]): Game {
  const path = scramble.reduce<string[]>(extended, []);
  const facelets = scrambled(scramble);
  return { facelets, path, distance: distanceOf(facelets, path), moves: [], steps: 0, reward: 0, toolSteps: 0 };
}

export const isSolved = (game: Game): boolean => game.facelets === SOLVED;
export const isTerminal = (game: Game): boolean => isSolved(game) || game.steps > game.moves.length;
export const isOver = (game: Game, config: Config): boolean => isTerminal(game) || game.steps >= config.max_steps;

export const thinkingReward = (reply: readonly Item[], config: Config): number =>
  config.reward_mode === 'atropos' && config.thinking_active ? THINKING_REWARD[thinkingIn(reply)] : 0;

function atroposReward(game: Game, valid: boolean, config: Config): number {
  const placed = [...game.facelets].filter((face, at) => face === SOLVED[at]).length / 54;
  const shaping =
    placed * config.reward_per_correctly_placed_cubie - game.moves.length * config.reward_per_step_reduction;
  return (isSolved(game) ? 2 : 0) + shaping + (valid ? 0.2 : -0.2);
}

/** Changes of distance add up to the change over the episode, so no detour pays. Only a solve earns by being short. */
function progressReward(game: Game, valid: boolean, before: number, { max_steps }: Config): number {
  if (!valid) return -1;
  const bonus = isSolved(game) ? 1 + (max_steps - game.steps) / max_steps : 0;
  return PER_MOVE_NEARER * (before - game.distance) + bonus;
}

/** Makes a move, where null is an invalid one, and gives its reward. */
export function play(game: Game, move: string | null, config: Config, extra = 0): number {
  const progress = config.reward_mode === 'progress';
  const before = game.distance;
  game.steps++;
  if (move) {
    game.facelets = turn(game.facelets, move);
    game.path = extended(game.path, move);
    game.distance = distanceOf(game.facelets, game.path);
    game.moves.push(move);
  }
  const valid = move !== null;
  const reward = extra + (progress ? progressReward(game, valid, before, config) : atroposReward(game, valid, config));
  game.reward += reward;
  return reward;
}

/** Filled in place: the faces are drawn on every turn, and joining 54 strings was a large part of its cost. */
const NET = Buffer.from([...FACES].map((face) => `${face}: ... ... ...`).join('\n'));
const SLOTS = [...NET.keys()].filter((at) => NET[at] === '.'.charCodeAt(0));
const COLOUR_CODES = new Uint8Array(128);
for (const [face, colour] of Object.entries(COLOURS)) COLOUR_CODES[face.charCodeAt(0)] = colour.charCodeAt(0);

export function observe(game: Game, config: Config): string {
  for (let at = 0; at < 54; at++) NET[SLOTS[at] as number] = COLOUR_CODES[game.facelets.charCodeAt(at)] as number;
  const lines = [NET.toString('latin1')];
  lines.push(`Moves so far: ${game.moves.join(' ') || 'none'}`, `Steps left: ${config.max_steps - game.steps}`);
  if (isSolved(game)) lines.push('The cube is solved.');
  else if (isTerminal(game)) lines.push('That was no valid move, so the episode is over.');
  return lines.join('\n');
}
