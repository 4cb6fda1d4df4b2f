import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';

const LONGEST_TEXT = 200;
const KEPT_WHOLE = new Set(['agent_ref', 'reward_components', '_ng_usage']);

/** The small part of a rollout that metrics need, so that a run of any length can keep one for each. */
export function digestOf(row: Fields): Fields {
  const digest: Record<string, unknown> = {};
  for (const key in row) {
    const value = row[key];
    const small =
      typeof value === 'string' ? value.length <= LONGEST_TEXT : typeof value !== 'object' || value === null;
    if (small || KEPT_WHOLE.has(key)) digest[key] = value;
  }
  const { response, traces } = row;
  if (isObject(response)) digest.response = { usage: response.usage, incomplete_details: response.incomplete_details };
  // An episode of several seats can end after one trace, which still counts for its seat.
  if (Array.isArray(traces) && (traces.length > 1 || (traces[0]?.agent?.name ?? 'policy') !== 'policy')) {
    digest.traces = traces.map(({ agent, reward, num_turns, result }) => ({
      agent,
      reward,
      num_turns,
      result: digestOf(result ?? {}),
    }));
  }
  return digest;
}
