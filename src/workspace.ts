/** `ng-gym/workspace`: a shell's world for a rollout, and outside programs that run in it. */

export { type HarnessRun, runHarness } from './runtime/interception/harness.ts';
export { type HarnessEnd, Interceptor, type Seating } from './runtime/interception/interceptor.ts';
export type { McpTools } from './runtime/mcp.ts';
export { withBareToolNames } from './runtime/tools.ts';
export { WorkspaceConfig } from './sandbox/config.ts';
export { isSystemPath } from './sandbox/providers.ts';
export { Door, DoorCall, type DoorEvent, type HarnessLaunch } from './sandbox/workspace/door.ts';
export { folderDigest } from './sandbox/workspace/entries.ts';
export * from './sandbox/workspace/install.ts';
export * from './sandbox/workspace/lines.ts';
export type * from './sandbox/workspace/workspace.ts';
export { shellLine } from './sandbox/workspace/workspace.ts';
export { Workspaces } from './sandbox/workspace/workspaces.ts';
