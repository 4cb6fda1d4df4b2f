/** How code in each language is built, once, and run, any number of times. */
import { type Box, type Files, fileOf, type Program, type RunResult, type Start, sandboxFailure } from './box.ts';
import { type Language, mostMemoryMb, type SandboxSettings } from './config.ts';
import { filesIn } from './sandbox.ts';
import type { Sandboxes } from './sandboxes.ts';

const COMPILE_S = 60;

export const PYTHON_NAMES: readonly string[] = ['python', 'python3', 'py'];

/** It runs in a fork of the keeper, and not by this command. */
export const PYTHON: Language = {
  file: 'main.py',
  run: ['python3', 'main.py'],
  aliases: PYTHON_NAMES.slice(1),
  stack_mb: 128,
};

const BUILT_IN: Readonly<Record<string, Language>> = {
  python: PYTHON,
  cpp: {
    file: 'main.cpp',
    compile: ['g++', '-std=gnu++20', '-O2', '-pipe', '-pthread', '-o', 'main', 'main.cpp'],
    run: ['./main'],
    aliases: ['c++', 'cc', 'cxx'],
    stack_mb: 256,
  },
  javascript: { file: 'main.js', run: ['node', 'main.js'], aliases: ['js', 'node', 'nodejs'] },
  bash: { file: 'main.sh', run: ['bash', 'main.sh'], aliases: ['sh', 'shell'] },
};

export const languageNames = ({ languages }: SandboxSettings): string[] => Object.keys({ ...BUILT_IN, ...languages });

/** The language with this name or alias, in any case. `names` has all of them, the main one first. */
export function languageOf(
  settings: SandboxSettings,
  wanted: string,
): (Language & { readonly names: string[] }) | undefined {
  return Object.entries({ ...BUILT_IN, ...settings.languages })
    .map(([name, language]) => ({
      ...language,
      names: [name, ...(language.aliases ?? [])].map((each) => each.toLowerCase()),
    }))
    .find(({ names }) => names.includes(wanted.trim().toLowerCase()));
}

export interface Source {
  readonly language: Language;
  readonly code: string;
  /** Further files of its folder. With them, Python's code is saved too. */
  readonly files?: Files;
  readonly contest?: boolean;
  readonly compileS?: number;
  /** It will be run several times, under the same limits. */
  readonly repeats?: boolean;
}

export interface Built {
  readonly compiled?: RunResult;
  /** Runs it from a clean start. Absent if it did not compile. */
  run?(limits: Partial<Start>): Promise<RunResult>;
}

/** This side of `python/repeat.py`. A limit ends that process, so the next test starts another. */
function repeater(sandboxes: Sandboxes, box: Box, { code, contest, language }: Source): Built['run'] {
  let running = false;
  return async ({ stdin = '', ...limits }) => {
    const how = { ...limits, fresh: true, talks: true, repeats: true, stackMb: language.stack_mb ?? undefined };
    const start = sandboxes.start({ module: 'repeat', script: code, contest }, how);
    const started = running ? undefined : await box.ask(start);
    if (started && started.exitCode !== null) return started;
    const reply = await box.ask({ op: 'send', process: start.process, line: stdin, cpuS: start.cpuS });
    running = reply.exitCode === null;
    if (running && !/^-?\d+$/.test(reply.line)) throw sandboxFailure(`a test could not be started: ${reply.line}`);
    return running ? { ...reply, exitCode: Number(reply.line) } : reply;
  };
}

export async function build(sandboxes: Sandboxes, box: Box, source: Source): Promise<Built> {
  const { language, code, contest, compileS = COMPILE_S } = source;
  const runner =
    (program: Program): Built['run'] =>
    (limits) =>
      box.ask(sandboxes.start(program, { fresh: true, stackMb: language.stack_mb ?? undefined, ...limits }));
  const files = { ...source.files, [language.file]: fileOf(code) };
  if (language.run === PYTHON.run && source.repeats) return { run: repeater(sandboxes, box, source) };
  if (language.run === PYTHON.run) return { run: runner({ script: code, contest, files: source.files && files }) };
  if (!language.compile) return { run: runner({ command: language.run, files }) };
  const limits = { fresh: true, cpuS: compileS, memoryMb: mostMemoryMb(sandboxes.settings) };
  const compiled = await box.ask(sandboxes.start({ command: language.compile, files }, limits));
  if (compiled.exitCode !== 0 || compiled.limit) return { compiled };
  // Kept out here, where no test can change them for the next.
  const made = await filesIn(box, (program, more) => sandboxes.start(program, more), ['.']);
  if (!made) return { compiled: { ...compiled, limit: 'disk' } };
  return { compiled, run: runner({ command: language.run, files: made }) };
}
