/** Moves reward within a group toward shorter and plainer answers. */
import { answerOf, lastMessage, type ModelResponse, mean, reasoningOf, splitThinking, textOf } from 'ng-gym';
import { lengthOf } from 'ng-gym/toolkit';
import type { Config } from './config.ts';

/** Headings, list items, bold text and pictographs. */
const MARKUP = [
  /(?<![^\n])#{1,6}\s/g,
  /(?<![^\n])[^\S\n]*(?:\d+\.|[-*+])\s/g,
  /\*\*[^*\n]+\*\*/g,
  /__[^_\n]+__/g,
  /(?![\p{L}\p{N}\p{P}\p{Z}])[\u24c2-\u{1f251}]|[\u2600-\u27bf\u{1f300}-\u{1f64f}\u{1f680}-\u{1f6ff}\u{1f900}-\u{1faff}]/gu,
];

/** Markup for each character, outside blocks of code. */
function styleDensity(answer: string): number {
  const prose = answer.replace(/```[\s\S]*?```/g, '');
  const count = MARKUP.reduce((sum, pattern) => sum + (prose.match(pattern)?.length ?? 0), 0);
  return count && count / lengthOf(prose.trim());
}

function reasoningLength(response: ModelResponse): number {
  const items = response.output.map((item) => (item.type === 'reasoning' ? reasoningOf(item) : ''));
  return lengthOf((items.join('') + splitThinking(textOf(lastMessage(response)?.content)).thinking).trim());
}

/** The smallest value gets the most, the largest 1 less, and they sum to 0. */
function centred(values: readonly number[]): number[] {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const weights = values.map((value) => (most > least ? 1 - (value - least) / (most - least) : 0));
  const middle = mean(weights);
  return weights.map((weight) => weight - middle);
}

export function withBonuses(base: readonly number[], responses: readonly ModelResponse[], config: Config): number[] {
  const answers = responses.map(answerOf);
  const [reasoning, lengths] = [responses.map(reasoningLength), answers.map(lengthOf)];
  const scores = [...base];
  const top = base.toSorted((a, b) => b - a)[
    Math.max(0, Math.floor(base.length * config.top_percentile) - 1)
  ] as number;
  for (const [own, bonus] of [
    [reasoning, config.reasoning_bonus],
    [lengths, config.answer_bonus],
  ] as const) {
    const shortest = own.indexOf(Math.min(...own.filter(Boolean)));
    const score = scores[shortest] ?? -Infinity;
    if (bonus > 0 && score >= top) scores[shortest] = score + bonus;
  }
  const penalties = [
    [centred(reasoning), config.group_reasoning_length_penalty_coeff],
    [centred(lengths), config.group_answer_length_penalty_coeff],
    [config.group_style_penalty_coeff > 0 ? centred(answers.map(styleDensity)) : [], config.group_style_penalty_coeff],
  ] as const;
  return scores.map((score, at) =>
    penalties.reduce((sum, [weights, factor]) => sum + (weights[at] ?? 0) * Math.max(factor, 0), score),
  );
}
