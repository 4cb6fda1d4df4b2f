/** Where the main thread of a run spends its time, from V8's own profiler. */
import { readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Figure, figure } from './suite.ts';

/** The first pattern that fits a frame's origin names its part. */
const PARTS: readonly (readonly [RegExp, string])[] = [
  [/^\(idle\)/, 'idle'],
  [/^\(garbage collector\)/, 'garbage collection'],
  [
    /node_modules\/(?:undici|express|router)|^wasm:|^node:(?:net|_http|internal\/stream)/,
    'HTTP and sockets, with their system calls',
  ],
  [/node_modules\/@huggingface|trainers\/(?:tokenizer|word-cache)/, 'chat templates and tokenising'],
  [/src\/rewards\/math/, 'grading math'],
  [/json-bytes|contract\/json|^node:(?:internal\/)?buffer/, 'JSON and bytes'],
  [/^node:(?:internal\/)?fs/, 'files'],
  [/^node:|^\(/, 'the rest of Node'],
  [/./, 'the rest of ng'],
];
/** esbuild heads each module's code in a bundle with its path. */
const MODULE_HEAD = /^\/\/ (\S+\.[cm]?[jt]s)$/;

/** The source file of each line of a bundle. */
function sourcesIn(url: string): string[] {
  let source = url;
  return readFileSync(fileURLToPath(url), 'utf8')
    .split('\n')
    .map((line) => {
      source = MODULE_HEAD.exec(line)?.[1] ?? source;
      return source;
    });
}

/** Runs a job with the flags that make Node profile it. Gives each part's share of the time, largest first. */
export async function profileOf(
  run: (nodeFlags: readonly string[]) => Promise<unknown>,
  folder: string,
): Promise<Figure[]> {
  await run(['--cpu-prof', `--cpu-prof-dir=${folder}`, '--cpu-prof-name=run.cpuprofile']);
  const profile: Profiler.Profile = JSON.parse(readFileSync(join(folder, 'run.cpuprofile'), 'utf8'));
  const bundles = new Map<string, string[]>();
  const origins = new Map<number, string>();
  // A parent comes before its children, and a native function counts for whatever called it.
  for (const { id, callFrame, children = [] } of profile.nodes) {
    const { url, lineNumber, functionName } = callFrame;
    if (url.startsWith('file:') && !url.includes('/node_modules/') && !bundles.has(url))
      bundles.set(url, sourcesIn(url));
    const own = bundles.get(url)?.[lineNumber] ?? (url || (functionName.startsWith('(') ? functionName : undefined));
    const origin = own ?? origins.get(id) ?? '(root)';
    for (const each of [id, ...children]) origins.set(each, origin);
  }
  const times = new Map<string, number>();
  for (const [index, id] of (profile.samples ?? []).entries()) {
    const [, part = ''] = PARTS.find(([pattern]) => pattern.test(origins.get(id) ?? '')) ?? [];
    times.set(part, (times.get(part) ?? 0) + (profile.timeDeltas?.[index] ?? 0));
  }
  const whole = [...times.values()].reduce((sum, time) => sum + time, 0);
  return [...times]
    .sort((a, b) => b[1] - a[1])
    .map(([part, time]) => figure(`  its main thread: ${part}`, (100 * time) / whole, '%'));
}
