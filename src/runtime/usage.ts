import type { Call, UsageByModel } from '../contract/links.ts';
import type { Usage } from '../contract/wire.ts';

/** One reply as it is billed. What its total has above input and output is thinking, which is billed as output. */
export function oneCall(usage: Partial<Usage> | null | undefined): UsageByModel[string] {
  const { input_tokens = 0, output_tokens = 0, total_tokens = 0 } = usage ?? {};
  return { calls: 1, input_tokens, output_tokens: Math.max(output_tokens, total_tokens - input_tokens) };
}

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
