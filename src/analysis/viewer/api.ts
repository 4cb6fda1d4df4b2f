/** What the viewer's server sends to its page. Whatever came from a row has been made a plain string or number. */

import type { Estimate } from '../../rewards/metrics/statistics.ts';
import type { Comparison, Flip } from '../compare.ts';
import type { Hashes, YesOrNo } from '../labels.ts';
import type { Report } from '../report.ts';
import type { RolloutFailure } from '../run.ts';
import type { Cell, Scoreboard } from '../scoreboard.ts';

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
  /** The rollouts that have ended. A failure that a resumed run has yet to retry is not among them. */
  readonly done: number;
  /** The share of the file that has been read. Below 1, every figure is partial. */
  readonly read: number;
  readonly histogram: readonly Bin[];
  readonly notices: readonly string[];
}

/** The report, with its intervals as its text shows them. */
export type Figures = Omit<Report, 'cost' | 'notices'>;

/** One part of a mix. It has no mean until one of its rollouts is scored. */
export interface Environment {
  readonly agent: string;
  readonly name: string;
  readonly estimate: Pick<Estimate, 'mean' | 'ci95'> | null;
  readonly failures: number;
}

export interface KeyMetric {
  readonly agent: string;
  readonly name: string;
  readonly value: number;
}

export interface RunView {
  readonly run: RunCard;
  readonly figures: Figures;
  /** Empty unless the run is a mix. */
  readonly environments: readonly Environment[];
  /** Empty while the run is being written. */
  readonly key_metrics: readonly KeyMetric[];
}

/** `wrong` if any of a rollout's verdicts is marked so. `answered` is for a label on an item with no verdict. */
export type Mark = 'right' | 'wrong' | 'answered';

/** Where a search found its phrase. */
export interface Match {
  readonly where: string;
  readonly text: string;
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
  readonly agent: string | null;
  readonly mark: Mark | null;
}

export interface TablePage {
  readonly rows: readonly (Listed & { readonly match: Match | null })[];
  readonly matches: number;
  /** From 1. */
  readonly page: number;
  readonly pages: number;
  /** Whether rows are still being read or searched, so that more may match. */
  readonly partial: boolean;
}

export interface Block {
  readonly kind: 'message' | 'thinking' | 'call' | 'result' | 'command' | 'output' | 'other';
  /** A message's role, or a tool's name. A command's is followed by its other arguments. */
  readonly name: string;
  readonly text: string;
  /** Data URLs of pictures. One that lies elsewhere is only named, in the text. */
  readonly images?: readonly string[];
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
  /** Of a harness: `main`, `earlier` or `side`. */
  readonly conversation: string | null;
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

export interface Program {
  /** Empty if the reply held none. */
  readonly code: string;
  readonly language: string;
  readonly passed: number | null;
  readonly total: number | null;
  readonly tests: readonly Facts[];
  readonly tests_left_out: number;
  /** Tests that are one program, as HumanEval's are. */
  readonly test_code: string;
  readonly failure: {
    readonly index: number | null;
    readonly status: string;
    readonly message: string;
    readonly parts: Facts;
  } | null;
}

/** What a terminal task's grader wrote, and what was done to protect it. */
export interface Grading {
  readonly output: string;
  readonly undone: readonly string[];
  readonly tampered: string;
}

export interface Group {
  readonly members: readonly Listed[];
  /** Each names two members by their keys, in the order that the judge read them. */
  readonly pairs: readonly {
    readonly first: string;
    readonly second: string;
    readonly scores: readonly [number, number];
    /** From 1, for the first, to 6. */
    readonly ranking: number | null;
  }[];
}

export interface RolloutView extends Listed, Hashes {
  readonly program: Program | null;
  readonly grading: Grading | null;
  readonly group: Group | null;
  readonly transcripts: readonly Transcript[];
  readonly judged: readonly Judged[];
  readonly facts: Facts;
  /** By the rubric item's place, or `all` for the rollout as a whole. */
  readonly labels: Readonly<Record<string, YesOrNo>>;
  /** The rollouts of the same task, this one among them. */
  readonly siblings: readonly Pick<Listed, 'key' | 'repeat' | 'reward'>[];
  /** Its neighbours in the table, under the same filters. */
  readonly previous: string | null;
  readonly next: string | null;
  /** The page of the table that it is on. */
  readonly page: number;
  /** Whether rows are still being read or searched, so that those three may change. */
  readonly partial: boolean;
  readonly notices: readonly string[];
}

/** The hashes are of the rollout that the page shows, in case the run has been made again since. */
export interface LabelRequest extends Hashes {
  readonly item: number | null;
  readonly label: YesOrNo | null;
}

export type ShownFlip = Flip & Pick<Listed, 'id' | 'prompt'>;

/** The lists of flipped tasks hold only the largest changes; `improved` and `regressed` count them all. */
export interface Compared extends Comparison {
  readonly flipped: { readonly improved: readonly ShownFlip[]; readonly regressed: readonly ShownFlip[] };
  readonly improved: number;
  readonly regressed: number;
}

/** Models by benchmarks. A cell names its run by id, and its agent if that run is a mix. */
export interface Board extends Omit<Scoreboard, 'cells'> {
  readonly cells: readonly (Omit<Cell, 'file' | 'agent'> & { readonly run: string; readonly agent: string | null })[];
  readonly notices: readonly string[];
}

/** The reply while what was asked for has not been read yet. */
export interface Pending {
  readonly pending: true;
}
