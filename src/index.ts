/** The public API: all that a server's `app.ts` needs. */
export { type Static, Type } from 'typebox';
export * from './contract/define.ts';
export type { Episode, EpisodeError, Trace } from './contract/episode.ts';
export * from './contract/failure.ts';
export * from './contract/items.ts';
export * from './contract/json.ts';
export type * from './contract/links.ts';
export { Misshapen, type SchemaProblem } from './contract/misshapen.ts';
export * from './contract/refs.ts';
export * from './contract/seats.ts';
export type * from './contract/shape.ts';
export * from './contract/thinking.ts';
export * from './contract/tool-output.ts';
export * from './contract/turns.ts';
export type * from './contract/wire.ts';
export * from './models/options.ts';
export * from './models/server.ts';
export * from './rewards/advantages.ts';
export * from './rewards/judge/ask.ts';
export * from './rewards/judge/labels.ts';
export * from './rewards/judge/panel.ts';
export * from './rewards/judge/rubric.ts';
export { type EpisodeSummary, seatMetrics } from './rewards/metrics/episodes.ts';
export * from './rewards/metrics/pass-rates.ts';
export { groupBy, mean, passAtK } from './rewards/metrics/statistics.ts';
export * from './runtime/episodes/history.ts';
export * from './runtime/episodes/misplaced.ts';
export * from './runtime/episodes/stepping.ts';
export { type Group, runGroup } from './runtime/groups/scored.ts';
export { withRequest } from './runtime/rows/request.ts';
export { runToolCall, toolResult } from './runtime/tools.ts';
export type { Limit, RunResult } from './sandbox/box.ts';
export { SandboxConfig, type SandboxSettings } from './sandbox/config.ts';
export type { Command, CommandOptions, Sandbox, SandboxProcess } from './sandbox/sandbox.ts';
export { Sandboxes } from './sandbox/sandboxes.ts';
export { seededRandom } from './support/random.ts';
export * from './support/template.ts';
export {
  /** @deprecated Import it from `ng-gym/toolkit`. */
  builtFile,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  type ChatRelay,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  cachePath,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  checkRequestFields,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  compilePattern,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  type HubFile,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  hubFile,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  hubListing,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  importOnDemand,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  Limiter,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  loadSidecarTools,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  makeOnce,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  nearest,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  PACKAGE_ROOT,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  type Pattern,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  PatternError,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  type PatternMatch,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  patternProblem,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  type Sidecar,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  schemaPatterns,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  suggest,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  type Thread,
  /** @deprecated Import it from `ng-gym/toolkit`. */
  withJoined,
} from './toolkit.ts';
