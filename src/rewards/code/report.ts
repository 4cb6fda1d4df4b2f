export type TestStatus = 'passed' | 'wrong' | 'timeout' | 'error';

export interface FailedTest {
  /** From 0. */
  readonly index: number;
  readonly status: Exclude<TestStatus, 'passed'>;
  readonly message: string;
  /** The statement, for tests that are code. */
  readonly test?: string;
  readonly input?: string;
  readonly expected?: string;
  readonly output?: string;
}

export interface TestReport {
  /** Of the tests that were run, in order. */
  readonly statuses: readonly TestStatus[];
  readonly total: number;
  /** The first. With none, every test has passed. */
  readonly failed: FailedTest | null;
}

export interface TestOptions {
  readonly signal: AbortSignal;
  /** CPU time of one test. The default is the sandbox's. */
  readonly seconds?: number;
  /** Run the rest after one has failed. */
  readonly goOn?: boolean;
  /** Python gets LiveCodeBench's imports and limits, and the status that it gives `exit` is ignored. */
  readonly contest?: boolean;
}

const SHOWN = 300;

/** A long text's two ends. */
export const clip = (text: string, most: number = SHOWN): string =>
  text.length <= most ? text : `${text.slice(0, most / 2)}…${text.slice(-most / 2)}`.toWellFormed();

export const passedIn = ({ statuses }: TestReport): number => statuses.filter((status) => status === 'passed').length;
