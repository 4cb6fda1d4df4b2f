import type { Graph, ServerNode } from '../config/graph.ts';
import type { UsageByModel } from '../contract/links.ts';
import { chargeUsage } from '../runtime/usage.ts';

/** Of a million tokens. */
export interface Prices {
  readonly input: number;
  readonly output: number;
}

export interface Cost {
  readonly total: number;
  readonly by_model: Readonly<Record<string, number>>;
  readonly unpriced: readonly string[];
}

/** @internal */
export const pricesOf = ({ settings }: Graph, node: ServerNode | undefined): Prices | undefined =>
  node && (settings.model_prices?.[node.name] ?? (node.config.prices as Prices | null) ?? undefined);

/** Null when no model that was called has prices. */
export function costOf(tokens: UsageByModel, pricesFor: (model: string) => unknown): Cost | null {
  const costs = new Map<string, number>();
  for (const [model, used] of Object.entries(tokens)) {
    const prices = pricesFor(model) as Prices | undefined;
    if (prices) costs.set(model, (used.input_tokens * prices.input + used.output_tokens * prices.output) / 1e6);
  }
  if (costs.size === 0) return null;
  const total = [...costs.values()].reduce((sum, cost) => sum + cost, 0);
  return { total, by_model: Object.fromEntries(costs), unpriced: Object.keys(tokens).filter((m) => !costs.has(m)) };
}

export const tokensIn = (usage: UsageByModel): number =>
  Object.values(usage).reduce((sum, used) => sum + used.input_tokens + used.output_tokens, 0);

/** Adds one usage to a total, or with a sign of -1 takes it away. Gives the total. */
export function addUsage(total: UsageByModel, usage: UsageByModel | undefined, sign: 1 | -1 = 1): UsageByModel {
  for (const model in usage) {
    const { calls, input_tokens, output_tokens } = usage[model] as UsageByModel[string];
    chargeUsage(total, model, {
      calls: sign * calls,
      input_tokens: sign * input_tokens,
      output_tokens: sign * output_tokens,
    });
  }
  return total;
}
