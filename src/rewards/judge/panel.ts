import { Failure } from '../../contract/failure.ts';
import type { Call } from '../../contract/links.ts';
import { groupBy } from '../metrics/statistics.ts';
import { askJudge, type JudgeOptions } from './ask.ts';

export interface Panel {
  /** One entry a vote. A judge that votes several times has a different `vote` in each. */
  readonly judges: readonly JudgeOptions[];
  /** Give a tie as an undefined label, instead of failing. */
  readonly allowTie?: boolean;
}

export interface Vote {
  readonly judge: string;
  readonly vote: number;
  readonly label: number;
  readonly text: string;
}

export interface PanelJudgement {
  /** The index of the label with the most votes. */
  readonly label: number | undefined;
  /** The reply of the first judge to give that label. */
  readonly text: string;
  readonly votes: readonly Vote[];
  /** The share of the votes that the leading label did not get. */
  readonly disagreement: number;
}

/**
 * Asks several judges at once. A member without a verdict throws `judge_failed`, as a tie does: a panel that quietly
 * shrank would be another judge.
 * @example const { label, votes } = await askPanel({ judges: [first, second, third] }, prompt, call);
 */
export async function askPanel(
  { judges, allowTie }: Panel,
  prompt: string | readonly string[],
  call: Call,
): Promise<PanelJudgement> {
  const votes = await Promise.all(
    judges.map(async (judge): Promise<Vote> => {
      const { label, text } = await askJudge(judge, prompt, call);
      return { judge: judge.model.name, vote: judge.vote ?? 0, label, text };
    }),
  );
  const [most = [], next = []] = [...groupBy(votes, ({ label }) => label).values()].sort((a, b) => b.length - a.length);
  const winner = most.length > next.length ? most[0] : undefined;
  if (!winner && !allowTie) {
    const cast = votes.map(({ judge, label }, at) => `${judge} ${judges[at]?.labels.all[label]}`).join(', ');
    throw new Failure('judge_failed', `the judges are tied (${cast}); give the panel an odd number of votes`);
  }
  return { label: winner?.label, text: winner?.text ?? '', votes, disagreement: 1 - most.length / votes.length };
}
