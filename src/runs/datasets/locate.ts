import { createReadStream, existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { unescape as decode } from 'node:querystring';
import type { DatasetEntry } from '../../config/settings.ts';
import { upstreamFile } from '../../config/upstream/wheel.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { hubFile } from '../../support/hub/download.ts';
import { nearest, suggest } from '../../support/nearest.ts';
import { findFile } from '../../support/paths.ts';
import type { RecordEntry } from './entry.ts';
import { spool } from './spool.ts';

/** What an input may refer to. */
export interface InputContext {
  readonly datasets: readonly DatasetEntry[];
  /** Where a relative path is tried after the working folder. */
  readonly folders: readonly string[];
  readonly log?: Log;
  /** Makes a file of a folder's tasks, if a server reads folders. */
  readFolder?(folder: string): Promise<string | undefined>;
  /** Makes a data set's file with its `prepare_script`. */
  prepare?(dataset: DatasetEntry): Promise<string>;
}

/** A file that can be read any number of times, and the config's entry for it if it has one. */
export interface LocatedInput {
  readonly path: string;
  readonly dataset?: DatasetEntry;
  /** Rows from a program. The path is then only their name. */
  readonly entries?: AsyncIterable<RecordEntry>;
  /** Those can be read only once. */
  readonly once?: boolean;
  /** Where the paths in its rows start, if not beside the file. */
  readonly folder?: string;
}

function chooseDataset(name: string, datasets: readonly DatasetEntry[]): DatasetEntry {
  const named = datasets.filter((entry) => entry.name === name);
  const matches = named.length > 0 ? named : datasets.filter((entry) => entry.type === name);
  const paths = new Set(matches.map((entry) => entry.jsonl_fpath));
  if (matches[0] && paths.size === 1) return matches[0];
  if (paths.size > 1) {
    const listed = matches.map((entry) => `${entry.name} (${entry.jsonl_fpath})`).join(', ');
    throw new UsageError(`dataset:${name} could be any of ${listed}; give one's name or path`);
  }
  if (datasets.length === 0) throw new UsageError(`dataset:${name}: the agent lists no datasets; give a file's path`);
  const names = new Set(datasets.map((entry) => entry.name));
  throw new UsageError(`dataset:${name} is not one of the agent's datasets; ${suggest(name, names)}`);
}

/** The file that lies beside a data set's until its script has ended well. */
export const unfinishedMark = (path: string): string => `${path}.unfinished`;

async function fetchDataset(dataset: DatasetEntry, { log, prepare }: InputContext): Promise<string> {
  const { source, huggingface_identifier, gitlab_identifier, prepare_script } = dataset as DatasetEntry & Fields;
  const hub = source?.type === 'huggingface' ? source : huggingface_identifier;
  if (typeof hub?.repo_id === 'string') {
    const { repo_id: repo, artifact_fpath: file } = hub;
    if (typeof file === 'string') return hubFile({ repo, file, kind: 'dataset', log });
    const { fetchSplit } = await import('./split.ts');
    return fetchSplit(repo, dataset.type ?? 'train', log);
  }
  const shipped = await upstreamFile(dataset.jsonl_fpath, log);
  if (shipped) return shipped;
  if (prepare_script && prepare) return prepare(dataset);
  const missing = `the dataset "${dataset.name}" is missing: ${dataset.jsonl_fpath} does not exist`;
  if (source?.type === 'gitlab' || gitlab_identifier) {
    throw new UsageError(
      `${missing}, and its source is a GitLab registry, which ng cannot fetch from; download it to that path with NeMo Gym's \`gym dataset download --storage gitlab\`, or give it a huggingface source`,
    );
  }
  throw new UsageError(`${missing}; check jsonl_fpath, or give it a source or a prepare_script`);
}

/** A revision ends at the next slash, except for those that the hub makes: `refs/convert/parquet` and `refs/pr/1`. */
const HUB_FILE = /^hf:(?:\/\/(?:datasets\/)?)?([^/@]+\/[^/@]+)(?:@(refs\/(?:convert|pr)\/[^/]+|[^/]+))?\/(.+)$/;

function fetchNamedFile(input: string, log?: Log): Promise<string> {
  const [, repo, revision, file] = HUB_FILE.exec(input) ?? [];
  if (!repo || !file || revision === 'refs') throw new UsageError(`${input} names no file; write hf:OWNER/REPO/FILE`);
  return hubFile({ repo, file, kind: 'dataset', revision: revision && decode(revision), log });
}

function whyMissing(input: string, { datasets, folders }: InputContext): string {
  if (/^https?:\/\//.test(input)) return 'is a URL; download it first, or write hf:OWNER/REPO/FILE for the hub';
  if (datasets.some(({ name }) => name === input)) return `does not exist; did you mean "dataset:${input}"?`;
  const neighbours = [process.cwd(), ...folders].flatMap((folder) => {
    try {
      return readdirSync(resolve(folder, dirname(input)));
    } catch {
      return [];
    }
  });
  const close = nearest(basename(input), neighbours);
  return `does not exist; ${close ? `did you mean "${join(dirname(input), close)}"?` : 'check the path'}`;
}

/** A file that can be read again and again, for whatever is at a path. */
async function fileFor(input: string, path: string, context: InputContext): Promise<LocatedInput> {
  const stats = statSync(path);
  if (stats.isFIFO()) return { path: await spool(createReadStream(path), basename(path)) };
  const file = stats.isDirectory() ? await context.readFolder?.(path) : path;
  if (!file) throw new UsageError(`the input ${input} is a folder; name a file in it`);
  return stats.isDirectory() ? { path: file, folder: path } : { path };
}

/** Finds the file behind `--input`: a path, `-` or a pipe, `dataset:NAME` or `hf:OWNER/REPO/FILE`. Fetches if need be. */
export async function locateInput(input: string, context: InputContext): Promise<LocatedInput> {
  if (input.startsWith('hf:')) return { path: await fetchNamedFile(input, context.log) };
  if (input.startsWith('dataset:')) {
    const dataset = chooseDataset(input.slice('dataset:'.length), context.datasets);
    const found = findFile(dataset.jsonl_fpath, context.folders);
    const isWhole = found && !existsSync(unfinishedMark(found));
    const file = isWhole ? await fileFor(input, found, context) : { path: await fetchDataset(dataset, context) };
    return { ...file, dataset };
  }
  if (input === '-' || (input === '/dev/stdin' && existsSync(input))) {
    if (process.stdin.isTTY)
      throw new UsageError(`the input ${input} is a terminal; pipe the tasks in, or name a file`);
    return { path: await spool(process.stdin, 'stdin') };
  }
  const path = findFile(input, context.folders);
  if (!path) {
    // The path of a configured data set is fetched like its name, but runs as a plain file does.
    const listed = context.datasets.find(({ jsonl_fpath }) => jsonl_fpath === input);
    if (listed) return { path: await fetchDataset(listed, context) };
    const shipped = await upstreamFile(input, context.log);
    if (shipped) return { path: shipped };
    throw new UsageError(`the input ${input} ${whyMissing(input, context)}`);
  }
  return fileFor(input, path, context);
}
