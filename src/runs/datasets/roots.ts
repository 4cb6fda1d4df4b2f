import { extraRoots } from '../../config/files.ts';
import type { Graph } from '../../config/graph.ts';
import { rootOf } from '../../config/upstream/roots.ts';
import { upstreamFolder } from '../../config/upstream/wheel.ts';
import { PACKAGE_ROOT } from '../../support/paths.ts';

/** Adds the folders where NeMo Gym's relative paths start: the tree that a config lies in, and its own files. */
export function withRoots(folders: readonly string[], { settings, upstream }: Graph): string[] {
  const near = [...folders, ...folders.flatMap((folder) => rootOf(folder) ?? []), ...extraRoots()];
  if (upstream) return [...near.filter((folder) => folder !== PACKAGE_ROOT), upstream, PACKAGE_ROOT];
  return [near, PACKAGE_ROOT, upstreamFolder(settings.python ?? undefined) ?? []].flat();
}
