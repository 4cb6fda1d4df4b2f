/**
 * Tests of Python functions. The tests run in one sandbox and the submission in another; this passes each call from
 * the first to the second, and its result back.
 */
import { BadRow } from '../../contract/failure.ts';
import { type Box, type BoxReply, endOf, isTimeout } from '../../sandbox/box.ts';
import { mostMemoryMb } from '../../sandbox/config.ts';
import type { Sandboxes } from '../../sandbox/sandboxes.ts';
import { defines } from './fences.ts';
import type { TestOptions, TestReport } from './report.ts';
import type { StdinTest } from './stdin-tests.ts';

/** Sources that run in turn. Each has one or more readings, and the first that compiles is taken. */
export type Parts = readonly (readonly string[])[];

/** `src/sandbox/python/checker.py` says what each kind is. */
export type Suite =
  | { readonly kind: 'check'; readonly prompt: readonly string[]; readonly entry_point: string; readonly test: string }
  | {
      readonly kind: 'asserts';
      readonly reference: string;
      readonly setup: string;
      readonly asserts: readonly string[];
    }
  | { readonly kind: 'json'; readonly name: string; readonly tests: readonly StdinTest[] }
  | {
      readonly kind: 'reference';
      /** As JSON text, in which 1.0 is still a float. */
      readonly task: string;
      readonly inputs: readonly ('base_input' | 'plus_input')[];
      readonly least_s: number;
      readonly factor: number;
    };

const CHECKER_S = 120;
const STACK_MB = 128;

/** A prompt as a program of its own, though it may end in a bare signature. */
export const promptReadings = (prompt: string): string[] => [prompt, `${prompt}\n    pass`, ''];

/** A reply to a prompt that is the start of a function: the whole function, or its body, however it is indented. */
export function completing(prompt: string, code: string, name: string): Parts {
  const start = prompt.endsWith('\n') ? prompt : `${prompt}\n`;
  if (defines(code, name)) return [promptReadings(prompt), [code, `${start}    ${code}`, code]];
  const asBody = [`${start}${code}`, `${start}    ${code}`, `${start}${code.replace(/^/gm, '    ')}`];
  return [[...asBody, `${start}${code}`]];
}

/** What the checker is told of a submission that has ended. */
function ending(reply: BoxReply): string {
  const message = reply.limit ? endOf(reply) : `${endOf(reply)}, and gave no result`;
  return JSON.stringify([[isTimeout(reply.limit) ? 'stopped' : 'broken', message]]);
}

/** Throws `BadRow` if the tests themselves cannot be run. */
export function runFunctionTests(
  sandboxes: Sandboxes,
  parts: Parts,
  suite: Suite,
  { signal, seconds = sandboxes.settings.cpu_time_s, goOn = false, contest = false }: TestOptions,
): Promise<TestReport> {
  return sandboxes.withBoxes(signal, async (open) => {
    const [checker, policy] = (await Promise.all([open('checker'), open('policy')])) as [Box, Box];
    const memoryMb = mostMemoryMb(sandboxes.settings);
    const checking = { talks: true, stackMb: STACK_MB, cpuS: CHECKER_S, memoryMb };
    let said = await checker.ask(sandboxes.start({ module: 'checker', suite, seconds, go_on: goOn }, checking));
    let calls = 0;
    for (; said.exitCode === null && !said.line.startsWith('{'); calls++) {
      const [cpuS, longest, line = ''] = said.line.split(' ');
      const time = { cpuS: Number(cpuS), idleS: Math.max(1, Number(longest)) };
      const program = { module: 'functions', parts, contest, first: line } as const;
      const reply = await policy.ask(
        calls === 0
          ? sandboxes.start(program, { talks: true, stackMb: STACK_MB, ...time })
          : { op: 'send', process: 1, line, ...time },
      );
      const outcome = reply.exitCode === null ? reply.line : ending(reply);
      said = await checker.ask({ op: 'send', process: 1, line: outcome, cpuS: CHECKER_S });
    }
    if (said.exitCode === null) {
      const { bad, ...report } = JSON.parse(said.line);
      if (bad) throw new BadRow(`its tests cannot be run: ${bad}`);
      return report;
    }
    const why = endOf(said);
    if (calls === 0) throw new BadRow(`its tests cannot be run: ${why}`);
    // No test passes on a value that is too large to look at.
    if (said.limit)
      return {
        statuses: ['error'],
        total: 1,
        failed: { index: 0, status: 'error', message: `the check of its result ended: ${why}` },
      };
    throw new Error(`the tests ended without a report: ${why} ${said.stderr.slice(-300)}`);
  });
}
