import { type ExtraMetrics, type Fields, mean } from 'ng-gym';

/** Atropos's figures. Rollouts of `dataset:train` are reported as training, and any others as evaluation. */
export function metrics(tasks: readonly (readonly Fields[])[]): ExtraMetrics {
  const average = (rows: readonly Fields[], field: string): number => mean(rows.map((row) => Number(row[field] ?? 0)));
  const train = tasks.flat().filter(({ split }) => split === 'train');
  const rest = tasks.flat().filter(({ split }) => split !== 'train');
  const figures = {
    ...(train.length > 0 && {
      'rubiks_train/avg_episode_reward': average(train, 'reward'),
      'rubiks_train/avg_episode_steps': average(train, 'num_steps'),
      'rubiks_train/solve_rate': average(train, 'is_solved'),
      'rubiks_train/num_episodes': train.length,
    }),
    ...(rest.length > 0 && {
      'eval/avg_total_reward': average(rest, 'reward'),
      'eval/avg_num_turns': average(rest, 'num_steps'),
      'eval/move_validity_rate': average(rest, 'num_valid_moves') / (average(rest, 'num_steps') || 1),
      'eval/solve_rate': average(rest, 'is_solved'),
      'eval/num_completed_episodes': rest.length,
    }),
  };
  return { metrics: figures as Record<string, number>, key: Object.keys(figures) };
}
