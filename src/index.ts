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
export * from './contract/thinking.ts';
export * from './contract/turns.ts';
export type * from './contract/wire.ts';
export { Limiter } from './models/limiter.ts';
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
export { type Group, runGroup } from './runtime/episodes/group.ts';
export * from './runtime/episodes/history.ts';
export * from './runtime/episodes/misplaced.ts';
export * from './runtime/episodes/stepping.ts';
export { withRequest } from './runtime/rows/request.ts';
export { runToolCall } from './runtime/tools.ts';
export { type HubFile, hubFile, hubListing } from './support/hub/download.ts';
export { withJoined } from './support/joined.ts';
export { nearest, suggest } from './support/nearest.ts';
export { importOnDemand } from './support/npm-package.ts';
export { makeOnce } from './support/once.ts';
export { builtFile, cachePath, PACKAGE_ROOT } from './support/paths.ts';
export { seededRandom } from './support/random.ts';
export {
  compilePattern,
  type Pattern,
  PatternError,
  type PatternMatch,
  patternProblem,
  schemaPatterns,
} from './support/regex/pattern.ts';
export { checkRequestFields } from './support/request-fields.ts';
export * from './support/template.ts';

/** Sidecar processes, Python environments and the relay of their model calls. Most servers never load them. */
export const loadSidecarTools = (): Promise<typeof import('./runtime/children/sidecar.ts')> =>
  import('./runtime/children/sidecar.ts');
export type { Sidecar } from './runtime/children/sidecar.ts';
export type { ChatRelay } from './runtime/http/chat-relay.ts';
export type { Thread } from './runtime/outside-loop.ts';
