import type { Call, UsageByModel } from '../contract/links.ts';

/** Adds model calls to a rollout's running total. */
export function chargeUsage(total: Call['usage'], model: string, used: UsageByModel[string]): void {
  if (!total) return;
  const sum = total[model];
  if (!sum) total[model] = { ...used };
  else {
    sum.calls += used.calls;
    sum.input_tokens += used.input_tokens;
    sum.output_tokens += used.output_tokens;
  }
}
