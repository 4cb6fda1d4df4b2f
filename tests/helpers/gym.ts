import { onTestFinished } from 'vitest';
import { open } from '../../src/run.ts';
import { folder } from './harness.ts';

/** A gym on a config file or a config object, closed after the test. `said` holds its warnings. */
export async function gymOf(config, { files = {}, ...options } = {}) {
  const path = typeof config === 'string' ? config : folder({ ...files, 'config.yaml': config }).path('config.yaml');
  const said = [];
  const gym = await open({ configs: [path], log: (level, text) => level === 'warn' && said.push(text), ...options });
  onTestFinished(() => gym.close());
  return Object.assign(gym, { said });
}

export async function all(rollouts) {
  const lines = [];
  for await (const line of rollouts) lines.push(line);
  return lines;
}
