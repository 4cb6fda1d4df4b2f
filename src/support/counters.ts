/** What the process reports of its work. Until `/metrics` is set up, nothing listens, and it costs nothing. */
export interface Observer {
  attempt(server: string, outcome: string, seconds: number): void;
  tokens(server: string, input: number, output: number): void;
  episode(agent: string, outcome: string, seconds: number, reward: number | null): void;
}

export const counters: {
  observer?: Observer;
  /** Gives the metrics of each worker process. */
  elsewhere?(): Promise<(readonly object[])[]>;
  /** Counts the open sessions of each resources server in this process. */
  readonly sessions: Map<string, () => number>;
} = { sessions: new Map() };
