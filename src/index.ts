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
export { withRequest } from './datasets/request.ts';
export { Limiter } from './endpoint/limiter.ts';
export * from './endpoint/options.ts';
export * from './endpoint/server.ts';
export * from './episodes/advantages.ts';
export { type Group, runGroup } from './episodes/group.ts';
export * from './episodes/history.ts';
export { type EpisodeSummary, seatMetrics } from './episodes/metrics.ts';
export * from './episodes/misplaced.ts';
export * from './episodes/stepping.ts';
export { type HubFile, hubFile, hubListing } from './hub/download.ts';
export * from './judge/ask.ts';
export * from './judge/labels.ts';
export * from './judge/panel.ts';
export * from './judge/rubric.ts';
export * from './metrics/pass-rates.ts';
export { groupBy, mean, passAtK } from './metrics/statistics.ts';
export {
  compilePattern,
  type Pattern,
  PatternError,
  type PatternMatch,
  patternProblem,
  schemaPatterns,
} from './regex/pattern.ts';
export { runToolCall } from './runtime/tools.ts';
export { withJoined } from './support/joined.ts';
export { nearest, suggest } from './support/nearest.ts';
export { importOnDemand } from './support/npm-package.ts';
export { makeOnce } from './support/once.ts';
export { builtFile, cachePath, PACKAGE_ROOT } from './support/paths.ts';
export { seededRandom } from './support/random.ts';
export { checkRequestFields } from './support/request-fields.ts';
export * from './support/template.ts';

/** Sidecar processes, Python environments and the relay of their model calls. Most servers never load them. */
export const loadSidecarTools = (): Promise<typeof import('./runtime/sidecar.ts')> => import('./runtime/sidecar.ts');
export type { ChatRelay } from './runtime/http/chat-relay.ts';
export type { Thread } from './runtime/outside-loop.ts';
export type { Sidecar } from './runtime/sidecar.ts';
