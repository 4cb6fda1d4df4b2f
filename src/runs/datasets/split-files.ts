/** Which of a repository's files make up a split, by the rules of Hugging Face's `datasets`. */
import { createRequire } from 'node:module';
import { posix } from 'node:path';
import { parse } from 'yaml';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';

const picomatch: (glob: string, options: object) => (path: string) => boolean = createRequire(import.meta.url)(
  'picomatch',
);

/** The globs of each split. */
type Splits = Readonly<Record<string, readonly string[]>>;

/** One of the `configs` in a README's front matter. */
interface Subset {
  readonly config_name?: string;
  readonly default?: boolean;
  readonly data_dir?: string;
  readonly data_files?: unknown;
}

/** The format with the most files is read, and the first of those that tie. */
const FORMATS = [/\.parquet(?:\.gz)?$/, /\.(?:jsonl?|ndjson)(?:\.gz)?$/, /\.csv(?:\.gz)?$/, /\.tsv(?:\.gz)?$/];
const NO_DATA = /(?:^|\/)(?:__[^/]*\/|(?:dataset_infos?|dataset_dict|config|state|[^/]*_metrics)\.json$)/;
const SHARD = /^data\/([^/]+?)-\d{5}-of-\d{5}[^/]*\.[^/]+$/;
const SPLIT_WORDS: Splits = {
  train: ['train', 'training'],
  validation: ['validation', 'valid', 'dev', 'val'],
  test: ['test', 'testing', 'eval', 'evaluation'],
};
/** What may stand beside a split's word. */
const GAP = '[-._ 0-9]';
const inFolderName = (word: string): string[] =>
  [word, `${word}${GAP}*`, `*${GAP}${word}`, `*${GAP}${word}${GAP}*`].map((name) => `**/${name}/**`);
const inFileName = (word: string): string[] => [`**/${word}${GAP}*`, `**/*${GAP}${word}${GAP}*`];

function matching(globs: readonly string[], files: readonly string[]): string[] {
  // Python's globs have no braces, groups or negation.
  const options = { nobrace: true, noextglob: true, nonegate: true, literalBrackets: false };
  const matchers = globs.map((glob) => picomatch(glob.replace(/[()|+]/g, '\\$&'), options));
  return [...new Set(matchers.flatMap((matches) => files.filter((file) => matches(file))))];
}

/** Shards name their splits; else folders do; else files do; else all is `train`. */
function splitsByName(files: readonly string[]): Splits {
  const sharded = files.flatMap((file) => SHARD.exec(file)?.[1] ?? []);
  const digits = '[0-9]'.repeat(5);
  if (sharded.length > 0)
    return Object.fromEntries(sharded.map((split) => [split, [`data/${split}-${digits}-of-${digits}*.*`]]));
  for (const globsOf of [inFolderName, inFileName]) {
    const splits = Object.entries(SPLIT_WORDS).map(([split, words]) => [split, words.flatMap(globsOf)] as const);
    const found = splits.filter(([, globs]) => matching(globs, files).length > 0);
    if (found.length > 0) return Object.fromEntries(found);
  }
  return { train: ['**'] };
}

/** `data_files` is a glob, a list of them, a list of `{split, path}`, or a mapping from split to path. */
function splitsDeclared(dataFiles: unknown): Splits {
  const globs = (paths: unknown): string[] => [paths].flat().map(String);
  const listed =
    Array.isArray(dataFiles) && dataFiles.every(isObject) && dataFiles.map(({ split, path }) => [split, path]);
  const pairs = listed || (isObject(dataFiles) ? Object.entries(dataFiles) : [['train', dataFiles]]);
  return Object.fromEntries(pairs.map(([split, paths]) => [split, globs(paths)]));
}

function defaultSubset(repo: string, readme: string): Subset {
  let configs: unknown;
  try {
    configs = parse(/^\s*---[ \t]*\r?\n(.*?)\r?\n---/s.exec(readme)?.[1] ?? '', {
      uniqueKeys: false,
      logLevel: 'error',
    })?.configs;
  } catch (error) {
    throw new UsageError(`the README of ${repo} cannot be read (${messageOf(error)}); set artifact_fpath to a file`);
  }
  const subsets: Subset[] = Array.isArray(configs) ? configs.filter(isObject) : [];
  if (subsets.length <= 1) return subsets[0] ?? {};
  const [only, ...others] = subsets.filter((subset) => subset.config_name === 'default' || subset.default);
  if (only && others.length === 0) return only;
  const names = subsets.map((subset) => subset.config_name).slice(0, 8);
  throw new UsageError(
    `${repo} on the hub has several subsets (${names.join(', ')}) and no single default; set artifact_fpath to a file`,
  );
}

/** The files of a split, in the order in which they are joined. Throws `UsageError` if there are none. */
export function filesOfSplit(repo: string, split: string, listing: readonly string[], readme: string): string[] {
  const { data_dir, data_files } = defaultSubset(repo, readme);
  const folder = posix.join(String(data_dir ?? '.'), '/').replace(/^\.?\//, '');
  const files = listing
    .filter((file) => file.startsWith(folder) && !NO_DATA.test(file))
    .map((file) => file.slice(folder.length))
    .sort();
  const splits = data_files ? splitsDeclared(data_files) : splitsByName(files);
  const named = matching(Object.hasOwn(splits, split) ? (splits[split] ?? []) : [], files);
  const byFormat = FORMATS.map((format) => named.filter((file) => format.test(file)));
  const chosen = byFormat.reduce((most, found) => (found.length > most.length ? found : most));
  if (chosen.length > 0) return chosen.map((file) => folder + file);
  const data = listing.filter((file) => !NO_DATA.test(file) && FORMATS.some((format) => format.test(file)));
  const choices = data.slice(0, 8).join(', ') || 'it has no data file';
  throw new UsageError(
    `${repo} on the hub has no "${split}" split that can be read; set artifact_fpath to a file (${choices})`,
  );
}
