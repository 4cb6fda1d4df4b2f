export const AGGREGATION_MODES = ['mean', 'min', 'max', 'all', 'any', 'weighted'] as const;
export type AggregationMode = (typeof AGGREGATION_MODES)[number];

export interface ScoredItem {
  readonly score: number;
  readonly weight: number;
}

const total = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0);

/**
 * One reward from a rubric's items. `weighted` divides by the positive weights alone, so a negative one is a penalty.
 * @example aggregateRubric('weighted', [{ score: 1, weight: 5 }, { score: 0, weight: 3 }, { score: 1, weight: -4 }]) // 1/8
 */
export function aggregateRubric(mode: AggregationMode, items: readonly ScoredItem[]): number {
  const scores = items.map(({ score }) => score);
  switch (mode) {
    case 'mean':
      return total(scores) / scores.length;
    case 'min':
      return Math.min(...scores);
    case 'max':
      return Math.max(...scores);
    case 'all':
      return Number(scores.every((score) => score === 1));
    case 'any':
      return Number(scores.includes(1));
    case 'weighted':
      return (
        total(items.map(({ score, weight }) => score * weight)) / total(items.map(({ weight }) => Math.max(weight, 0)))
      );
  }
}
