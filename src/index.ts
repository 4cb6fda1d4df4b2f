/** The public API: all that a server's `app.ts` needs. */
export { type Static, Type } from 'typebox';
export * from './contract/define.ts';
export type { Episode, EpisodeError, Trace } from './contract/episode.ts';
export * from './contract/failure.ts';
export * from './contract/items.ts';
export * from './contract/json.ts';
export type * from './contract/links.ts';
export * from './contract/refs.ts';
export * from './contract/seats.ts';
export * from './contract/thinking.ts';
export type * from './contract/wire.ts';
export { type HubFile, hubFile, hubListing } from './hub/download.ts';
export { nearest, suggest } from './support/nearest.ts';
export { builtFile, cachePath, PACKAGE_ROOT } from './support/paths.ts';
export * from './support/template.ts';
