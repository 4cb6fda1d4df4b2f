import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readRecords } from '../../../src/runs/datasets/read.ts';

export const folder = mkdtempSync(join(tmpdir(), 'ng-data-'));

export function save(name, content) {
  const path = join(folder, name);
  writeFileSync(path, content);
  return path;
}

export async function entriesOf(path) {
  const entries = [];
  for await (const entry of readRecords(path)) entries.push(entry);
  return entries;
}

/** Each row's fields, without the mark of a sheet with semicolons; or its place and problem as text. */
export const read = async (name, content) =>
  (await entriesOf(save(name, content))).map((entry) =>
    entry.record ? Object.fromEntries(Object.entries(entry.record)) : `${entry.place}: ${entry.problem}`,
  );
