/** What the viewer's server sends to its page. Whatever came from a row has been made a plain string or number. */

import type { Estimate } from '../../rewards/metrics/statistics.ts';
import type { Comparison } from '../compare.ts';
import type { YesOrNo } from '../labels.ts';
import type { Report } from '../report.ts';
import type { RolloutFailure } from '../run.ts';

export type { Estimate, RolloutFailure, YesOrNo };

/** The rewards from `low` to `high`, both included. */
export interface Bin {
  readonly low: number;
  readonly high: number;
  readonly count: number;
}

export interface RunCard extends Pick<Report, 'rollouts' | 'tasks' | 'failures' | 'mean_reward' | 'ci95'> {
  readonly id: string;
  readonly name: string;
  /** `unknown` for a run without a manifest, such as NeMo Gym's. */
  readonly status: 'running' | 'complete' | 'unfinished' | 'unknown';
  readonly model: string | null;
  readonly agent: string | null;
  /** When it began, or without a manifest when its file was last written. */
  readonly date: number;
  readonly planned: number | null;
  /** The share of the file that has been read. Below 1, every figure is partial. */
  readonly read: number;
  readonly histogram: readonly Bin[];
  readonly notices: readonly string[];
}

/** The report, with its intervals as its text shows them. */
export type Figures = Omit<Report, 'cost' | 'notices'>;

export interface RunView {
  readonly run: RunCard;
  readonly figures: Figures;
}

/** One line of the table. It has a reward or a failure, and never both. */
export interface Listed {
  readonly key: string;
  readonly task: string;
  readonly repeat: number;
  readonly reward: number | null;
  readonly failure: RolloutFailure | null;
  readonly id: string | null;
  readonly prompt: string;
  readonly answer: string;
  readonly axis: string | null;
  readonly tokens: number | null;
  readonly stop: string | null;
}

export interface TablePage {
  readonly rows: readonly Listed[];
  readonly matches: number;
  /** From 1. */
  readonly page: number;
  readonly pages: number;
  /** Whether rows are still being read or searched, so that more may match. */
  readonly partial: boolean;
}

export interface Block {
  readonly kind: 'message' | 'thinking' | 'call' | 'result' | 'other';
  /** A message's role, or a tool's name. */
  readonly name: string;
  readonly text: string;
  /** Whether it was in the prompt. */
  readonly given: boolean;
  /** The index of the turn that it is part of. */
  readonly turn?: number;
}

export interface Step {
  readonly action: string | null;
  readonly reward: number | null;
  readonly facelets: string | null;
}

export interface Candidate extends Step {
  readonly score: number | null;
  readonly chosen: boolean;
  readonly blocks: readonly Block[];
}

export type Facts = readonly (readonly [name: string, value: string])[];

export interface Transcript {
  readonly seat: string;
  readonly trainable: boolean;
  readonly reward: number | null;
  readonly errors: readonly string[];
  readonly stop: string | null;
  readonly blocks: readonly Block[];
  /** A cube's state before the first turn. */
  readonly initial: string | null;
  readonly turns: readonly (Step & { readonly candidates: readonly Candidate[] })[];
  readonly facts: Facts;
}

export interface Judged {
  /** Its place in the rubric. Null for a judge's call that is no rubric item, which takes no label of its own. */
  readonly item: number | null;
  readonly question: string;
  readonly wanted: string | null;
  readonly verdict: string | null;
  readonly score: number | null;
  readonly weight: number | null;
  readonly reasoning: string;
  readonly prompt: string | null;
  readonly votes: readonly { readonly judge: string; readonly verdict: string | null; readonly reasoning: string }[];
}

export interface RolloutView extends Listed {
  readonly transcripts: readonly Transcript[];
  readonly judged: readonly Judged[];
  readonly facts: Facts;
  /** By the rubric item's place, or `all` for the rollout as a whole. */
  readonly labels: Readonly<Record<string, YesOrNo>>;
  readonly answer_hash: string;
  /** The rollouts of the same task, this one among them. */
  readonly siblings: readonly Pick<Listed, 'key' | 'repeat' | 'reward'>[];
  /** Its neighbours in the table, under the same filters. */
  readonly previous: string | null;
  readonly next: string | null;
  readonly notices: readonly string[];
}

export interface LabelRequest {
  readonly item: number | null;
  readonly label: YesOrNo | null;
  /** Of the answer that the page shows, in case the run has been made again since. */
  readonly answer_hash: string;
}

/** The lists of flipped tasks hold only the largest changes; `improved` and `regressed` count them all. */
export type Compared = Comparison & { readonly improved: number; readonly regressed: number };

/** The reply while what was asked for has not been read yet. */
export interface Pending {
  readonly pending: true;
}
