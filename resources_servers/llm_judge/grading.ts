import { Labels, type VerdictFormat } from 'ng-gym';
import { jsonGrade, jsonWord, Letters, Scale } from 'ng-gym/toolkit';
import type { Config } from './config.ts';

/** How the judge gives its verdict, and what each is worth. */
export interface Grading {
  readonly labels: VerdictFormat;
  readonly yesOrNo?: boolean;
  /** What an answer gets that has no verdict, where the config allows that. */
  readonly lowest: number;
  rewardOf(verdict: number): number;
  nameOf(verdict: number): string;
}

const wordOf = (label: string): string => label.toLowerCase().replace(/[^\p{L}]/gu, '');

function byTable(rewards: Readonly<Record<string, number>>, formatOf: (names: string[]) => VerdictFormat): Grading {
  const ranked = Object.keys(rewards).sort((a, b) => (rewards[b] as number) - (rewards[a] as number));
  const [yes, no] = ['yes', 'no'].map((word) => ranked.find((label) => wordOf(label) === word));
  const yesOrNo = ranked.length === 2 && yes !== undefined && no !== undefined;
  const names = yesOrNo ? [yes, no] : [...ranked.slice(0, 1), ...ranked.slice(1).reverse()];
  return {
    labels: formatOf(names),
    yesOrNo,
    lowest: Math.min(...Object.values(rewards)),
    rewardOf: (verdict) => rewards[names[verdict] as string] as number,
    nameOf: (verdict) => names[verdict] as string,
  };
}

function byGrade(labels: VerdictFormat, [low, high]: readonly [number, number]): Grading {
  const nameOf = (share: number): string => String(Number((low + share * (high - low)).toPrecision(12)));
  return { labels, lowest: 0, rewardOf: (share) => share, nameOf };
}

export function gradingOf({ labels, scale, json_field, json_values, json_scale }: Config): Grading {
  if (labels)
    return byTable(labels, (names) =>
      names.every((name) => /^[A-Z]$/.test(name)) ? new Letters(names) : new Labels(names),
    );
  if (scale) return byGrade(new Scale(...scale), scale);
  const field = json_field as string;
  if (json_values) return byTable(json_values, (names) => jsonWord(field, names));
  return byGrade(jsonGrade(field, json_scale ?? undefined), json_scale ?? [0, 1]);
}
