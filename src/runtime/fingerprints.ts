/** Hashes of the files behind a config, which can change a reward while the config stays the same. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { ServerNode } from '../config/graph.ts';
import { findFile, isFile } from '../support/paths.ts';

/** By what each is called in a message. */
export type Hashes = Readonly<Record<string, string>>;

export interface Fingerprints {
  /** Of the prompt files that the config names. */
  readonly prompts: Hashes;
  /** Of each server that is not built in. */
  readonly code: Hashes;
}

const NAMES_A_PROMPT = /(?:prompt|template|rubric).*_(?:f?path|file)$/;
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"](\.\.?\/[^'"]+)['"]/g;

/** Checkouts on two machines may differ in their line ends alone. */
function hashOf(files: readonly string[]): string {
  const hash = createHash('sha1');
  for (const file of files) hash.update(readFileSync(file, 'utf8').replaceAll('\r\n', '\n'));
  return hash.digest('hex').slice(0, 12);
}

/** A file, and those that it imports by a relative path. */
function withImports(entry: string): string[] {
  const files = new Set([entry]);
  for (const file of files) {
    for (const [, specifier = ''] of readFileSync(file, 'utf8').matchAll(RELATIVE_IMPORT)) {
      const path = resolve(dirname(file), specifier);
      const found = [path, path.replace(/js$/, 'ts'), `${path}.ts`, `${path}.js`, `${path}/index.ts`].find(isFile);
      if (found) files.add(found);
    }
  }
  return [...files];
}

export function promptsAt(
  places: readonly (readonly [key: string, path: unknown])[],
  folders: readonly string[],
): Hashes {
  const hashes: Record<string, string> = {};
  for (const [key, path] of places) {
    const file = typeof path === 'string' ? findFile(path, folders) : undefined;
    if (isFile(file)) hashes[`the file at ${key}`] = hashOf([file]);
  }
  return hashes;
}

/** NeMo Gym reads a server's files from its folder, which is also the one above its configs. */
function promptsOf({ name, type, impl, config, folders }: ServerNode): Hashes {
  const named = Object.entries(config).filter(([key]) => NAMES_A_PROMPT.test(key));
  const places = named.map(([key, path]) => [`${name}.${key}`, path] as const);
  return promptsAt(places, [...folders, join(type, impl), ...folders.map((folder) => dirname(folder))]);
}

/** Of those among these servers that run on this machine. */
export function serverFingerprints(nodes: readonly ServerNode[]): Fingerprints {
  const fingerprints = { prompts: {}, code: {} as Record<string, string> };
  for (const node of nodes) {
    const { name, placement } = node;
    if (placement.kind === 'url') continue;
    Object.assign(fingerprints.prompts, promptsOf(node));
    const file = placement.kind === 'python' ? placement.file : node.file;
    if (isFile(file)) fingerprints.code[codeName(name)] = hashOf(withImports(file));
  }
  return fingerprints;
}

export const codeName = (server: string): string => `the code of ${server}`;

/** Both kinds together. */
export function hashesOf(nodes: readonly ServerNode[]): Hashes {
  const { prompts, code } = serverFingerprints(nodes);
  return { ...prompts, ...code };
}

/** The names whose hash differs. One that either side lacks is a change of config, which has a check of its own. */
export const changedFiles = (before: Hashes | undefined, now: Hashes | undefined): string[] =>
  Object.entries(now ?? {}).flatMap(([name, hash]) => (before?.[name] && before[name] !== hash ? [name] : []));
