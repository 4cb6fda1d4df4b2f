import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { OMITTED } from '../../rewards/metrics/omitted.ts';

const LONGEST_TEXT = 200;
const KEPT_WHOLE = new Set(['agent_ref', 'reward_components', '_ng_usage']);

/**
 * The small part of a rollout that metrics need, so that a run of any length can keep one for each. It names the
 * fields that it omits, so that a hook which reads one is found out. Those that are `wanted` stay whole.
 */
export function digestOf(row: Fields, wanted?: (key: string) => boolean): Fields {
  const digest: Record<string, unknown> = {};
  const omitted: string[] = [];
  for (const key in row) {
    const value = row[key];
    const small =
      typeof value === 'string' ? value.length <= LONGEST_TEXT : typeof value !== 'object' || value === null;
    if (small || KEPT_WHOLE.has(key) || wanted?.(key)) digest[key] = value;
    else omitted.push(key);
  }
  if (omitted.length > 0) digest[OMITTED] = omitted.join('\n');
  const { response, traces } = row;
  if (isObject(response))
    digest.response ??= { usage: response.usage, incomplete_details: response.incomplete_details };
  // An episode of several seats can end after one trace, which still counts for its seat.
  if (Array.isArray(traces) && (traces.length > 1 || (traces[0]?.agent?.name ?? 'policy') !== 'policy')) {
    digest.traces ??= traces.map(({ agent, reward, num_turns, result }) => ({
      agent,
      reward,
      num_turns,
      result: digestOf(result ?? {}),
    }));
  }
  return digest;
}
