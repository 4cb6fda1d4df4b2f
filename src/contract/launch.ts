/** How to start a server in a process of its own. That process must exit when its standard input closes. */
export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd?: string;
  /** Added to our own environment. Secrets go here, never in `args`. */
  readonly env: Readonly<Record<string, string>>;
}
