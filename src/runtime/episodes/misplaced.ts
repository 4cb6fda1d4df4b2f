/**
 * `misplacedKeys` for an agent with these seats: the keys that belong within a seat, and prime-rl's retired ones.
 * @example misplacedKeys: misplacedSeatKeys(['proposer', 'solver'])
 */
export function misplacedSeatKeys(seats: readonly string[]): Record<string, string> {
  const within = (key: string): string =>
    `move it into a seat, as ${seats.map((seat) => `${seat}.${key}`).join(' or ')}`;
  const caps = ['max_turns', 'max_input_tokens', 'max_output_tokens', 'max_total_tokens', 'timeout_s'];
  return Object.fromEntries([
    ...[...caps, 'model_server', 'trainable', 'sampling'].map((key) => [key, within(key)]),
    ...['temperature', 'top_p'].map((key) => [key, within(`sampling.${key}`)]),
    ...['model', 'client'].map((key) => [key, within('model_server')]),
    ...seats.map((seat) => [`train_${seat}`, `write it as ${seat}.trainable`]),
    ['max_tokens', within('sampling.max_output_tokens')],
    ['timeout', within('timeout_s')],
    ['taskset', 'tasks are rows; list their file under datasets, or pass it as --input'],
    ['harness', `the agent is the harness; set who plays in a seat, as ${seats[0]}.model_server`],
  ]);
}

/** `misplacedKeys` for an agent whose one seat's keys stand beside its own. */
export const RETIRED_KEYS: Readonly<Record<string, string>> = {
  taskset: 'tasks are rows; list their file under datasets, or pass it as --input',
  harness: 'the agent is the harness; name the environment in resources_server',
  timeout: 'write it as timeout_s',
  temperature: 'write it as sampling.temperature',
  top_p: 'write it as sampling.top_p',
  max_tokens: 'write it as sampling.max_output_tokens',
};
