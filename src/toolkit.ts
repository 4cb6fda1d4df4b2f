/** `ng-gym/toolkit`: what the built-in servers borrow from the runtime. Most servers need none of it. */
import type { Log } from './contract/links.ts';
import type { RecordEntry } from './runs/datasets/entry.ts';

export { Limiter } from './models/limiter.ts';
export { defineVllmServer, launchKeys } from './models/vllm.ts';
export { demandPrompt, hasPoints, readRubric } from './rewards/judge/rows.ts';
export { noteOwnPrompt } from './rewards/judge/stand-in.ts';
export { listIn } from './runtime/rows/cell.ts';
export * from './runtime/rows/columns.ts';
export { type HubFile, hubFile, hubListing } from './support/hub/download.ts';
export { withJoined } from './support/joined.ts';
export { nearest, suggest } from './support/nearest.ts';
export { importOnDemand } from './support/npm-package.ts';
export { makeOnce } from './support/once.ts';
export { builtFile, cachePath, PACKAGE_ROOT } from './support/paths.ts';
export {
  compilePattern,
  type Pattern,
  PatternError,
  type PatternMatch,
  patternProblem,
  schemaPatterns,
} from './support/regex/pattern.ts';
export { checkRequestFields } from './support/request-fields.ts';
export { isSheetError } from './support/sheet.ts';
export { spellingOf } from './support/spelling.ts';
export { readText } from './support/text.ts';

/** The rows of a data file in any format that `--input` takes. */
export const readRows = async (path: string, log?: Log): Promise<AsyncIterable<RecordEntry>> =>
  (await import('./runs/datasets/read.ts')).readRecords(path, log);

/** Fetches a URL into a file of the cache, unless that is there. */
export const downloadOnce = async (url: string, target: string): Promise<string> =>
  (await import('./support/download.ts')).downloadOnce(url, target);

/** Sidecar processes, Python environments and the relay of their model calls. Most servers never load them. */
export const loadSidecarTools = (): Promise<typeof import('./runtime/children/sidecar.ts')> =>
  import('./runtime/children/sidecar.ts');
export type { Sidecar } from './runtime/children/sidecar.ts';
export type { ChatRelay } from './runtime/http/chat-relay.ts';
export type { Thread } from './runtime/outside-loop.ts';
