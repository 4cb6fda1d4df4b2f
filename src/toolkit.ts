/** `ng-gym/toolkit`: what the built-in servers borrow from the runtime. Most servers need none of it. */
import type { Log } from './contract/links.ts';
import type { RecordEntry } from './runs/datasets/entry.ts';

export { promptIn, readPrompt, readPromptTable } from './config/prompt-file.ts';
export { Limiter } from './models/limiter.ts';
export { defineVllmServer, launchKeys } from './models/vllm.ts';
export { bracketed } from './rewards/json-in-text.ts';
export { JsonVerdict, jsonGrade, jsonWord, numberIn } from './rewards/judge/json-field.ts';
export { ballotOf, evaluationOf, type Jury, type Ruling } from './rewards/judge/jury.ts';
export { checkJudgeKeys, checkLabels, JudgeKeys, PromptFileKeys } from './rewards/judge/keys.ts';
export { Letters } from './rewards/judge/letters.ts';
export { checkTemplate, literal, type Question, templateFor } from './rewards/judge/question.ts';
export { askedIn, demandPrompt, demandText, hasPoints, readRubric } from './rewards/judge/rows.ts';
export { Scale } from './rewards/judge/scale.ts';
export { noteOwnPrompt } from './rewards/judge/stand-in.ts';
export { similarity } from './rewards/similarity.ts';
export { lastBoxed, lengthOf, wordsOf } from './rewards/text.ts';
export { defineSingleReplyAgent, verifyAsItIs } from './runtime/episodes/single-reply.ts';
export { defineJudgeServer, juryOf } from './runtime/judge-server.ts';
export { defineMathJudgeServer } from './runtime/math-judge-server.ts';
export { listIn } from './runtime/rows/cell.ts';
export * from './runtime/rows/columns.ts';
export { Scope } from './support/abort.ts';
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
export { checkSchema, formatProblems } from './support/schema.ts';
export { isSheetError } from './support/sheet.ts';
export { spellingOf } from './support/spelling.ts';
export { readText } from './support/text.ts';

/** The rows of a data file in any format that `--input` takes. */
export const readRows = async (path: string, log?: Log): Promise<AsyncIterable<RecordEntry>> =>
  (await import('./runs/datasets/read.ts')).readRecords(path, log);

/** Fetches a URL into a file of the cache, unless that is there. */
export const downloadOnce = async (url: string, target: string): Promise<string> =>
  (await import('./support/download.ts')).downloadOnce(url, target);

/** The client of an engine that has only `/generate`. It brings a tokenizer, which most servers never load. */
export const loadGenerateModel = async (): Promise<typeof import('./trainers/generate.ts').GenerateModel> =>
  (await import('./trainers/generate.ts')).GenerateModel;

/** Sidecar processes, Python environments and the relay of their model calls. Most servers never load them. */
export const loadSidecarTools = (): Promise<typeof import('./runtime/children/sidecar.ts')> =>
  import('./runtime/children/sidecar.ts');
export type { Sidecar } from './runtime/children/sidecar.ts';
export type { ChatRelay } from './runtime/http/chat-relay.ts';
export type { Thread } from './runtime/outside-loop.ts';
