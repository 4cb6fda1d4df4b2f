export type Figures = Record<string, number>;

/** Sample rollouts. */
export interface Table {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly (string | number)[])[];
}

/** What is reported at one step of a run. */
export interface Entry {
  readonly step: number;
  readonly metrics: Figures;
  readonly tables?: Readonly<Record<string, Table>>;
}

/** Names a run. */
export interface RunInfo {
  readonly name: string;
  readonly project: string;
  readonly group?: string | null;
  /** Its settings, with no secret. */
  readonly config: object;
}

/** Somewhere that metrics go. Neither method throws, and `log` never waits. */
export interface Tracker {
  log(entry: Entry): void;
  /** Sends what is left, but gives up on a service that does not answer. */
  close(ok: boolean): Promise<void>;
}

/** The most entries that wait for a tracker that is slow or down. Older ones are then only in the local file. */
export const MOST_WAITING = 2000;
