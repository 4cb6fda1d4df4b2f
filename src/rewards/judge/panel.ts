import { Failure } from '../../contract/failure.ts';
import type { Call } from '../../contract/links.ts';
import { groupBy, mean } from '../metrics/statistics.ts';
import { askJudge, type Judgement, type JudgeOptions, type JudgePrompt } from './ask.ts';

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

export interface PanelJudgement extends Pick<Judgement, 'request' | 'response'> {
  /** The index of the label with the most votes; on a scale, the mean of the grades. */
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
export async function askPanel({ judges, allowTie }: Panel, prompt: JudgePrompt, call: Call): Promise<PanelJudgement> {
  const judgements = await Promise.all(judges.map((judge) => askJudge(judge, prompt, call)));
  const votes = judgements.map(({ label, text }, at): Vote => {
    const { model, vote = 0 } = judges[at] as JudgeOptions;
    return { judge: model.name, vote, label, text };
  });
  const camps = [...groupBy(judgements, ({ label }) => label).values()];
  const [most = [], next = []] = camps.sort((a, b) => b.length - a.length);
  const { label, text, request, response } = most[0] as Judgement;
  const ballot = { votes, disagreement: 1 - most.length / votes.length, request, response };
  const grades = votes.map((vote) => vote.label);
  // A judge that is allowed to give no verdict has a negative label, which on a scale is the lowest grade.
  if (judges[0]?.labels.graded) return { ...ballot, label: mean(grades.map((grade) => Math.max(grade, 0))), text };
  if (most.length > next.length) return { ...ballot, label, text };
  if (allowTie) return { ...ballot, label: undefined, text: '' };
  const cast = votes.map((vote, at) => `${vote.judge} ${judges[at]?.labels.all[vote.label] ?? 'none'}`).join(', ');
  throw new Failure('judge_failed', `the judges are tied (${cast}); give the panel an odd number of votes`);
}
