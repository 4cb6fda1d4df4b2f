import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';

/** Where judged servers record their calls, and the field of each that repeats the conversation. */
const PROMPTS = { rubric_evaluations: 'judge_prompt', judge_evaluations: 'responses_create_params' };

/** A rollout without its judges' prompts, which the config and the rest of the row determine. */
export function compacted(row: Fields): Fields {
  const lean = { ...row } as Record<string, unknown>;
  for (const [list, prompt] of Object.entries(PROMPTS)) {
    const calls = row[list];
    if (Array.isArray(calls))
      lean[list] = calls.map((call) => (isObject(call) ? { ...call, [prompt]: undefined } : call));
  }
  if (Array.isArray(row.traces)) {
    lean.traces = row.traces.map((trace) =>
      isObject(trace.result) ? { ...trace, result: compacted(trace.result) } : trace,
    );
  }
  return lean;
}
