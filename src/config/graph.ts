import type { Definition } from '../contract/define.ts';
import type { Log } from '../contract/links.ts';
import type { Ref, ServerType } from '../contract/refs.ts';
import type { Fields } from '../contract/wire.ts';
import type { DatasetEntry, Settings } from './settings.ts';

/** Where a server's code runs. */
export type Placement =
  /** In this process, linked by function calls. */
  | { readonly kind: 'local' }
  /** In a Node process of its own (`runtime: process`). */
  | { readonly kind: 'process' }
  /** As upstream's Python code, in a process that we supervise. `file` is absent until NeMo Gym is installed. */
  | { readonly kind: 'python'; readonly entrypoint: string; readonly file?: string }
  /** Already running somewhere else (`url`). */
  | { readonly kind: 'url'; readonly url: string; readonly token?: string };

/** One checked server. */
export interface ServerNode {
  /** The instance's name: the top-level key. */
  readonly name: string;
  readonly type: ServerType;
  /** The implementation's name: the key under the type. */
  readonly impl: string;
  /** The whole block, with the definition's defaults filled in and its strings coerced. */
  readonly config: Fields;
  /** Absent for Python code, a relay (`legacy_agent`), and a server at a URL whose code we lack. */
  readonly definition?: Definition;
  /** The user's own TypeScript or JavaScript, where the definition is not built in. */
  readonly file?: string;
  readonly placement: Placement;
  /** Every reference in the block. Each names a server of its type. */
  readonly refs: readonly Ref[];
  readonly datasets: readonly DatasetEntry[];
  /** Where the block's relative paths are tried after the working folder: the config's folder, then the server's. */
  readonly folders: readonly string[];
  readonly host?: string;
  readonly port?: number;
}

/** A value that a resumed run began with. Undefined takes the key out. */
export interface RestoredValue {
  readonly path: readonly string[];
  readonly value: unknown;
}

/** What a graph is loaded from. */
export interface ConfigSource {
  readonly files: readonly string[];
  /** `KEY=VALUE`, with or without a leading `+` or `++`. */
  readonly overrides?: readonly string[];
  /** Top-level values from flags, such as `policy_base_url`. They win over everything, and are never interpolated. */
  readonly values?: Fields;
  readonly restored?: readonly RestoredValue[];
  /** Trainer commands set this, so that they never train on the embedded model by default. */
  readonly ignoreDefaultPolicy?: boolean;
}

/** A config, merged, resolved and checked. */
export interface Graph {
  readonly source: ConfigSource;
  /** By instance name, in the config's order. */
  readonly servers: ReadonlyMap<string, ServerNode>;
  readonly settings: Settings;
  /** The whole resolved config as upstream's loader would give it, generated servers and secrets included. */
  readonly values: Fields;
  /** The dotted paths in `values` that are ng's choice: a shipped config has them, or they were restored. */
  readonly shipped: ReadonlySet<string>;
  /** The folders of the config files. */
  readonly folders: readonly string[];
  /** The copy of NeMo Gym that some of those files come from. Its files then come before this package's. */
  readonly upstream?: string;
  readonly warnings: readonly string[];
  /** Where its servers and its runs write. */
  readonly log: Log;
}

/** Every agent, in the config's order. */
export const allAgents = ({ servers }: Graph): ServerNode[] =>
  [...servers.values()].filter(({ type }) => type === 'responses_api_agents');

/** Whether a config names tasks to collect on. */
export const hasInput = ({ settings }: Graph): boolean =>
  Boolean(settings.input_jsonl_fpath ?? settings.mix ?? settings.split);
