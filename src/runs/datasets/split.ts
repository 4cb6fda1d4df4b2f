import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { UsageError } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import { hubFile, hubListing } from '../../support/hub/download.ts';
import { makeOnce } from '../../support/once.ts';
import { cachePath } from '../../support/paths.ts';
import { readRecords } from './read.ts';

/** In order of preference, for a repository that has its data in several formats. */
const FORMATS = [/\.parquet$/, /\.(?:jsonl|ndjson)(?:\.gz)?$/, /\.json(?:\.gz)?$/, /\.[ct]sv(?:\.gz)?$/];
const METADATA = /(?:^|\/)\.|(?:dataset_infos?|dataset_dict|config|state|_metrics)\.json$/;
/** The words by which the hub's own loader assigns files to splits. */
const SPLIT_WORDS: Readonly<Record<string, string>> = {
  train: 'train|training',
  validation: 'validation|valid|val|dev',
  test: 'test|testing|eval|evaluation',
};

const naming = (words: string): RegExp => new RegExp(`(?:^|[-._ /\\d])(?:${words})[-._ /\\d]`);

function filesOfSplit(repo: string, split: string, listing: readonly string[]): string[] {
  const data = listing.filter((file) => !METADATA.test(file) && FORMATS.some((format) => format.test(file))).sort();
  const anySplit = naming(Object.values(SPLIT_WORDS).join('|'));
  const allTrain = split === 'train' && !data.some((file) => anySplit.test(file));
  const named = allTrain ? data : data.filter((file) => naming(SPLIT_WORDS[split] ?? split).test(file));
  const files = FORMATS.map((format) => named.filter((file) => format.test(file))).find((found) => found.length > 0);
  // Several folders are several subsets, and joining them would be a guess.
  if (files && new Set(files.map((file) => dirname(file))).size === 1) return files;
  const choices = (files ?? data).slice(0, 8).join(', ') || 'it has no data file';
  throw new UsageError(`${repo} on the hub has no single "${split}" split; set artifact_fpath to a file (${choices})`);
}

async function* joined(paths: readonly string[]): AsyncGenerator<string> {
  for (const path of paths) {
    for await (const entry of readRecords(path)) {
      if ('problem' in entry) throw new UsageError(`${entry.place}: ${entry.problem}`);
      yield `${stringifyJson(entry.record)}\n`;
    }
  }
}

/** Fetches one split of a data set on the hub as one file. */
export async function fetchSplit(repo: string, split: string): Promise<string> {
  const paths: string[] = [];
  for (const file of filesOfSplit(repo, split, await hubListing(repo, 'dataset'))) {
    paths.push(await hubFile({ repo, file, kind: 'dataset' }));
  }
  if (paths.length === 1) return paths[0] as string;
  return makeOnce(cachePath('hub', 'splits', repo, `${split}.jsonl`), (path) => writeFile(path, joined(paths)));
}
