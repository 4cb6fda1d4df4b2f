import { Nullable, type Static, Type } from 'ng-gym';

const count = (value: number, description: string, maximum = 1_000_000): Type.TInteger =>
  Type.Integer({ minimum: 1, maximum, default: value, description });
const amount = (value: number, description: string): Type.TNumber =>
  Type.Number({ minimum: 0, default: value, description });
export const Depth = Type.Integer({ minimum: 1, maximum: 1000 });

export const Config = Type.Object({
  cube_size: Type.Literal(3, { default: 3 }),
  scramble_moves: count(7, 'The depth of a scramble made from a seed', 1000),
  max_steps: count(20, 'Moves in one episode'),
  reward_mode: Type.Enum(['progress', 'atropos'], { default: 'progress' }),
  reward_per_correctly_placed_cubie: amount(0.05, 'Under reward_mode: atropos'),
  reward_per_step_reduction: amount(0.01, 'Under reward_mode: atropos'),
  thinking_active: Type.Boolean({ default: true, description: 'Ask for thinking in think tags' }),
  temperature: amount(0.7, 'For rows that set none'),
  top_p: Type.Number({ minimum: 0, maximum: 1, default: 0.9, description: 'For rows that set none' }),
  group_size: count(16, 'Replies a turn, under best_of_g_agent', 4096),
  max_think_chars_history: Type.Integer({ minimum: 0, default: 3000, description: 'Thinking kept in the history' }),
  max_trajectory_tokens: count(24_576, "The length that a trainer fits each turn's group to", 100_000_000),
  tiebreak_token_factor: amount(0.01, 'The most that a longer reply loses to an equally good one'),
  train_episodes: count(10_000, 'Tasks in dataset:train'),
  eval_episodes: count(100, 'Tasks in dataset:eval'),
  curriculum: Nullable(
    Type.Object(
      { start: count(1, 'The first depth', 1000), tasks_per_level: count(500, 'Tasks before the depth grows by one') },
      { additionalProperties: false, description: 'Deepens the scrambles of dataset:train, up to scramble_moves' },
    ),
  ),
});
export type Config = Static<typeof Config>;
