import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { UsageError } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import { hubFile, hubListing, isOffline } from '../../support/hub/download.ts';
import { makeOnce } from '../../support/once.ts';
import { cachePath } from '../../support/paths.ts';
import { readText } from '../../support/text.ts';
import { readRecords } from './read.ts';
import { filesOfSplit } from './split-files.ts';

async function* joined(paths: readonly string[], log?: Log): AsyncGenerator<string> {
  for (const path of paths) {
    for await (const entry of readRecords(path, log)) {
      if ('problem' in entry) throw new UsageError(`${entry.place}: ${entry.problem}`);
      yield `${stringifyJson(entry.record)}\n`;
    }
  }
}

/** Fetches one split of a data set on the hub as one file. */
export async function fetchSplit(repo: string, split: string, log?: Log): Promise<string> {
  const fetch = (file: string): Promise<string> => hubFile({ repo, file, kind: 'dataset', log });
  const listing = await hubListing(repo, 'dataset', log);
  const withoutReadme = (error: unknown): string => {
    if (!isOffline()) throw error;
    log?.warn(`the README of ${repo} is not in the cache, so its "${split}" split is found by the files' names`);
    return '';
  };
  const readme = listing.includes('README.md') ? await fetch('README.md').then(readText, withoutReadme) : '';
  const paths: string[] = [];
  for (const file of filesOfSplit(repo, split, listing, readme)) paths.push(await fetch(file));
  if (paths.length === 1) return paths[0] as string;
  // The joined file is made again when a part is downloaded again.
  const parts = paths.map((path) => `${path} ${statSync(path).mtimeMs}`).join('\n');
  const version = createHash('sha256').update(parts).digest('hex').slice(0, 12);
  return makeOnce(cachePath('hub', 'splits', repo, version, `${split}.jsonl`), (path) =>
    writeFile(path, joined(paths, log)),
  );
}
