import { BadRow, type Fields, isObject, Nullable, type RowContext, Type, withRequest } from 'ng-gym';
import { type Config, Depth } from './config.ts';
import { MOVES, SOLVED, scrambled, scrambleOf } from './cube.ts';
import { newGame, observe } from './game.ts';

export const Task = Type.Object({
  seed: Nullable(Type.Integer({ minimum: 0 })),
  scramble: Nullable(Type.String()),
  scramble_moves: Nullable(Depth),
});
/** Every cube can be solved in this many moves. */
const LONGEST_SOLUTION = 20;
const FIRST_EVAL_SEED = 1_000_001;

/** A row's own scramble, or else its seed's. Throws `BadRow`. */
export function scrambleIn({ seed, scramble, scramble_moves }: Fields, config: Config): string[] {
  if ((scramble ?? '') !== '') {
    if (typeof scramble !== 'string') throw new BadRow(`scramble must be one text, such as "R U2 F'"`);
    const moves = scramble.split(/[\s,]+/).filter(Boolean);
    const bad = moves.find((move) => !MOVES.includes(move));
    if (bad) throw new BadRow(`scramble has ${JSON.stringify(bad.slice(0, 20))}; use the moves ${MOVES.join(' ')}`);
    if (scrambled(moves) === SOLVED) throw new BadRow('scramble leaves the cube solved; give one that does not');
    return moves;
  }
  if (!Number.isSafeInteger(seed) || Number(seed) < 0) {
    throw new BadRow(`the row needs a seed (a whole number from 0) or a scramble (such as "R U2 F'")`);
  }
  const depth = Number(scramble_moves ?? config.scramble_moves);
  if (!Number.isInteger(depth) || depth < 1 || depth > 1000) {
    throw new BadRow('scramble_moves must be a whole number from 1 to 1000');
  }
  return scrambleOf(Number(seed), depth);
}

const instructions = ({ thinking_active }: Config): string =>
  [
    "Solve this 3x3 Rubik's cube in as few moves as you can, one move a turn.",
    'Each face is shown row by row, as on the standard net. Solved, U is white (W), D yellow (Y), R red (R), L orange (O), F green (G) and B blue (B).',
    "A move is one of U, D, L, R, F, B: alone for a clockwise quarter turn, with ' for the reverse, or with 2 for a half turn. Anything else ends the episode.",
    `${thinking_active ? 'Think inside <think></think> tags first, then call' : 'Call'} apply_move. If you cannot call functions, write:`,
    '<tool_call>{"name": "apply_move", "arguments": {"move": "MOVE"}}</tool_call>',
  ].join('\n');

/** Gives a row the request that shows its cube, unless it has a prompt of its own. */
export function prepare(record: Fields, { config, log }: RowContext<Config>): Fields {
  const scramble = scrambleIn(record, config);
  if (config.max_steps < Math.min(scramble.length, LONGEST_SOLUTION)) {
    log.warnOnce(`a scramble is longer than max_steps (${config.max_steps}), so its cube may be beyond solving`);
  }
  const row = withRequest(record);
  const given = row.responses_create_params ?? {};
  if (!isObject(given) || (Array.isArray(given.input) ? given.input.length > 0 : given.input)) return row;
  const input = [
    { role: 'system', content: instructions(config) },
    { role: 'user', content: observe(newGame(scramble), config) },
  ];
  return { ...row, responses_create_params: { temperature: config.temperature, top_p: config.top_p, ...given, input } };
}

export function* trainTasks({ train_episodes, curriculum, scramble_moves }: Config): Iterable<Fields> {
  for (let seed = 0; seed < train_episodes; seed++) {
    const level = curriculum ? curriculum.start + Math.floor(seed / curriculum.tasks_per_level) : scramble_moves;
    yield { seed, scramble_moves: Math.min(level, scramble_moves), split: 'train' };
  }
}

export function* evalTasks({ eval_episodes }: Config): Iterable<Fields> {
  for (let index = 0; index < eval_episodes; index++) yield { seed: FIRST_EVAL_SEED + index, split: 'eval' };
}
