/** A run keeps only the short fields of its rollouts in memory. This finds out which others a `metrics` hook reads. */
import type { Fields } from '../../contract/wire.ts';

/** In a shortened rollout: the names of the fields that are missing or incomplete, a line each. */
export const OMITTED = '_ng_omitted';
/** The fields that hold a whole conversation. */
export const CONVERSATIONS: readonly string[] = ['responses_create_params', 'response', 'traces'];
/** What a shortened rollout keeps of its response. */
export const OF_RESPONSE: readonly string[] = ['usage', 'incomplete_details'];

/** An object that reports each key that is read, and reports undefined when its keys are listed. */
function reporting(target: Fields, report: (key?: string) => void): Fields {
  const read = (key: string | symbol): void => (typeof key === 'string' ? report(key) : undefined);
  return new Proxy(target, {
    get(_, key) {
      read(key);
      return Reflect.get(target, key);
    },
    has(_, key) {
      read(key);
      return Reflect.has(target, key);
    },
    ownKeys() {
      report();
      return Reflect.ownKeys(target);
    },
  });
}

/** The same rollout, which adds to `needed` each omitted field that is read. A copy reads all but the conversations. */
export function watched(rollout: Fields, needed: Set<string>): Fields {
  const { [OMITTED]: names, ...fields } = rollout;
  if (typeof names !== 'string') return rollout;
  const omitted = names.split('\n');
  const response =
    omitted.includes('response') &&
    reporting((fields.response ?? {}) as Fields, (key) => OF_RESPONSE.includes(key ?? '') || needed.add('response'));
  return reporting(response ? { ...fields, response } : fields, (key) => {
    for (const name of omitted) {
      if (key === undefined ? !CONVERSATIONS.includes(name) : key === name && name !== 'response') needed.add(name);
    }
  });
}
