import type { ModelResponse } from 'ng-gym';
import type { HarnessLaunch } from 'ng-gym/workspace';

/** What a preset is told of one rollout. */
export interface Setting {
  readonly instruction: string;
  /** Of the door, with no `/v1`. */
  readonly url: string;
  readonly key: string;
  readonly model: string;
  /** Where its package is, in the workspace. */
  readonly folder: string;
  /** A folder of its own, outside the task's. */
  readonly home: string;
  /** The program of a Node that is new enough. */
  readonly node: string;
  /** The environment's tools, if it has any. The key opens this too, as a bearer token. */
  readonly mcpUrl?: string;
}

export interface Preset {
  readonly version: string;
  readonly registry: 'npm' | 'pypi';
  /** What its registry is asked for. */
  package(version: string): string;
  launch(setting: Setting): Pick<HarnessLaunch, 'command'> & Partial<Pick<HarnessLaunch, 'env' | 'files' | 'stdin'>>;
  /** What it puts before the names of the environment's tools. Absent if it takes none. */
  readonly toolPrefix?: string;
  /** Whether it is meant to stop on this reply, although that calls a tool. */
  submits?(reply: ModelResponse): boolean;
}

/** Each of these variables, set to 1. */
export const switchedOn = (...names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, '1']));
