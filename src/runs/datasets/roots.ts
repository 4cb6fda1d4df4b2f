import { extraRoots } from '../../config/files.ts';
import type { Graph } from '../../config/graph.ts';
import { rootOf } from '../../config/upstream/roots.ts';
import { PACKAGE_ROOT } from '../../support/paths.ts';
import { gymPackageFolder } from '../../support/python-environment.ts';

/** Adds the folders where NeMo Gym's relative paths start: the tree that a config lies in, and its installed package. */
export function withRoots(folders: readonly string[], { settings }: Graph): string[] {
  const upstream = gymPackageFolder(settings.python ?? undefined) ?? [];
  return [folders, folders.flatMap((folder) => rootOf(folder) ?? []), extraRoots(), PACKAGE_ROOT, upstream].flat();
}
