/** Tests of a whole program. It is given one input at a time, and its output is compared out here. */
import { isTimeout, LIMIT_MESSAGES, type RunResult } from '../../sandbox/box.ts';
import type { Language } from '../../sandbox/config.ts';
import { build } from '../../sandbox/languages.ts';
import type { Sandboxes } from '../../sandbox/sandboxes.ts';
import { difference } from './output.ts';
import { clip, type FailedTest, type TestOptions, type TestReport, type TestStatus } from './report.ts';

export interface StdinTest {
  readonly input: string;
  readonly output: string;
}

type Fault = Pick<FailedTest, 'status' | 'message'>;

/** Why a program ended badly, if it did. */
function crashOf({ limit, exitCode, stderr }: RunResult): Fault | undefined {
  if (limit) return { status: isTimeout(limit) ? 'timeout' : 'error', message: LIMIT_MESSAGES[limit] };
  if (exitCode === 0) return undefined;
  const how =
    Number(exitCode) < 0 ? `it was ended by signal ${-Number(exitCode)}` : `it exited with status ${exitCode}`;
  return { status: 'error', message: [how, clip(stderr.trim(), 1000)].filter(Boolean).join(': ') };
}

function faultOf(result: RunResult, expected: string): Fault | undefined {
  const crash = crashOf(result);
  const message = crash ? undefined : difference(expected, result.stdout);
  return message ? { status: 'wrong', message } : crash;
}

export function runStdinTests(
  sandboxes: Sandboxes,
  source: { readonly language: Language; readonly code: string },
  tests: readonly StdinTest[],
  { signal, seconds = sandboxes.settings.cpu_time_s, goOn, contest }: TestOptions,
): Promise<TestReport> {
  return sandboxes.withBoxes(signal, async (open) => {
    const total = tests.length;
    const { compiled, run } = await build(sandboxes, await open('policy'), { ...source, contest, repeats: total > 2 });
    if (!run) {
      const message = `it does not compile: ${crashOf(compiled as RunResult)?.message}`;
      return { statuses: ['error'], total, failed: { index: 0, status: 'error', message } };
    }
    const statuses: TestStatus[] = [];
    let failed: FailedTest | null = null;
    // The same for every test, so that the limit tells a program nothing of one's answer.
    const longest = tests.reduce((most, { output }) => Math.max(most, output.length), 0);
    const outputBytes = Math.max(sandboxes.settings.output_mb << 20, 4 * longest);
    for (const [index, { input, output }] of tests.entries()) {
      const result = await run({ stdin: input, cpuS: seconds, outputBytes });
      const fault = faultOf(result, output);
      statuses.push(fault?.status ?? 'passed');
      if (!fault) continue;
      failed ??= { index, ...fault, input: clip(input), expected: clip(output), output: clip(result.stdout) };
      if (!goOn) break;
    }
    return { statuses, total, failed };
  });
}
