import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import { realPath } from '../../runs/store/files.ts';
import { replaceFileFrom } from '../../support/whole-file.ts';
import type { Run } from '../run.ts';
import { csvLines } from './csv.ts';
import { type DifficultyOptions, taskRows } from './tasks.ts';
import { preferenceRows, sftRows, type TrainingOptions } from './training.ts';

export interface ExportOptions extends TrainingOptions, DifficultyOptions {
  readonly format: 'sft' | 'preference' | 'tasks' | 'csv';
  readonly columns?: readonly string[];
  /** Without it, the export goes to standard output. */
  readonly output?: string;
  readonly overwrite?: boolean;
}

const ROWS = { sft: sftRows, preference: preferenceRows, tasks: taskRows };

async function* linesOf(run: Run, options: ExportOptions): AsyncIterable<string> {
  if (options.format === 'csv') yield* csvLines(run, options);
  else for await (const row of ROWS[options.format](run, options)) yield `${stringifyJson(row)}\n`;
}

/** Writes a file whole or not at all. */
async function writeWhole(run: Run, output: string, overwrite: boolean, lines: AsyncIterable<string>): Promise<void> {
  const own = [run.path, ...Object.values(run.files)];
  if (own.some((path) => realPath(path) === realPath(output))) {
    throw new UsageError(`the output ${output} is one of the run's own files; choose another --output`);
  }
  if (existsSync(output) && !statSync(output).isFile()) throw new UsageError(`${output} is no file; name one`);
  if (existsSync(output) && !overwrite) throw new UsageError(`${output} exists; pass --overwrite to replace it`);
  try {
    mkdirSync(dirname(output), { recursive: true });
    await replaceFileFrom(output, lines);
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    if (!syscall || code === 'ENOSPC') throw error;
    throw new UsageError(`cannot write ${output}: ${messageOf(error)}; choose another --output`);
  }
}

/** Writes a run in another form, and gives the number of rows. Only CSV includes failures. */
export async function exportRun(run: Run, options: ExportOptions): Promise<number> {
  let rows = options.format === 'csv' ? -1 : 0;
  async function* counted(): AsyncIterable<string> {
    for await (const line of linesOf(run, options)) {
      rows++;
      yield line;
    }
  }
  if (options.output) await writeWhole(run, options.output, options.overwrite ?? false, counted());
  else {
    await pipeline(counted(), process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  return rows;
}
