import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UsageError } from '../../contract/failure.ts';
import { UPSTREAM_SERVERS } from './catalog.ts';

const WITHIN_ROOT =
  /^(.+)[/\\](?:resources_servers|responses_api_\w+|environment_servers|benchmarks|environments)[/\\][^/\\]/;

/** The top of the tree, laid out as NeMo Gym's is, that a folder lies in. Paths in its configs start there. */
export const rootOf = (folder: string): string | undefined => WITHIN_ROOT.exec(folder)?.[1];

/** The copy of NeMo Gym, installed, unpacked or checked out, that a file is part of. */
export function upstreamOf(file: string): string | undefined {
  const root = rootOf(join(dirname(file), 'file'));
  return root && existsSync(join(root, 'nemo_gym', 'global_config.py')) ? root : undefined;
}

/** Whether a relative path leads into a folder that NeMo Gym ships. */
export function mayBeUpstream(path: string): boolean {
  const [, top = '', name = ''] = /^(?:\.\/)?(\w+)\/([^/]+)/.exec(path) ?? [];
  const servers: Readonly<Record<string, readonly string[] | undefined>> = UPSTREAM_SERVERS;
  return (
    top === 'benchmarks' || top === 'environments' || (Object.hasOwn(servers, top) && !!servers[top]?.includes(name))
  );
}

/** A config is missing that NeMo Gym's wheel may hold. */
export class UpstreamWanted extends UsageError {}
