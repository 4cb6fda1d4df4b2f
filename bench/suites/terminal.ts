import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Mock, startMock } from '../../src/models/mock/server.ts';
import { shellLine } from '../../src/sandbox/workspace/workspace.ts';
import { measure, median, NG, Watched } from '../measure.ts';
import { atMost, type Figure, figure, type Suite } from '../suite.ts';

const COMMANDS = [
  'ls -la',
  'cat numbers.txt',
  'grep -c 1 numbers.txt',
  'sort -n numbers.txt > sorted.txt',
  'head -n 3 sorted.txt',
  'mkdir -p out && cp sorted.txt out/',
  'find . -type f',
  'sed -i 1d out/sorted.txt',
  'wc -l out/sorted.txt',
  'tail -n 1 out/sorted.txt > answer',
];
const TASK = {
  'task.toml': '',
  'instruction.md': 'Write the largest number in numbers.txt to the file answer.',
  'environment/numbers.txt': Array.from({ length: 100 }, (_, at) => `${(at * 37) % 101}\n`).join(''),
  'solution/solve.sh': 'sort -n numbers.txt | tail -n 1 > answer',
  'tests/test.sh': 'grep -qx 100 answer && reward=1 || reward=0; echo $reward > /logs/verifier/reward.txt',
};
const [WARM_UP, ROLLOUTS, ROUNDS, AT_ONCE, OPEN] = [16, 64, 3, 8, 256];

/** The least that gives a shell its own files, processes and network. With an init, its CPU time would go uncounted. */
const BWRAP = [
  'bwrap --unshare-all --as-pid-1 --die-with-parent --ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib',
  '--ro-bind-try /lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --bind work /app --chdir /app bash -c',
].join(' ');

function bare(lines: readonly string[], count: number): string[] {
  const calls = lines.map((line) => `${BWRAP} ${shellLine([line])} > /dev/null`).join('; ');
  const rollout = `cp -r task/environment work; ${calls}; read answer < work/answer; [ $answer = 100 ]; rm -r work`;
  return ['bash', '-ec', `for ((n = 0; n < ${count}; n++)); do ${rollout}; done`];
}

const collecting = ({ url }: Mock, count: number, concurrency: number): string[] => [
  ...[...NG, 'run', 'configs/terminal.yaml', '--input', 'task', '--output', 'out.jsonl', '--overwrite'],
  ...['--num-repeats', `${count}`, '--concurrency', `${concurrency}`, '--model-url', url, '--model', 'mock'],
];

function demandSolved(scratch: string, count: number): void {
  const lines = readFileSync(join(scratch, 'out.jsonl'), 'utf8').trim().split('\n');
  if (lines.filter((line) => JSON.parse(line).reward === 1).length !== count)
    throw new Error('a rollout did not earn 1');
}

const policyThat = (beforeLastWord: () => unknown): Promise<Mock> =>
  startMock({
    async reply({ turn }) {
      const command = COMMANDS[turn - 1];
      if (!command) await beforeLastWord();
      return command ? { tool_calls: [{ name: 'bash', arguments: { command } }] } : 'Done.';
    },
  });

async function cost(cwd: string): Promise<Figure[]> {
  const policy = await policyThat(() => {});
  const each = async (commandFor: (count: number) => string[]): Promise<number> => {
    const cpuMs = async (count: number): Promise<number> => (await measure(commandFor(count), { cwd })).cpuMs;
    return (-(await cpuMs(WARM_UP)) + (await cpuMs(WARM_UP + ROLLOUTS))) / ROLLOUTS;
  };
  const [ours, apart, together]: [number[], number[], number[]] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await each((count) => collecting(policy, count, AT_ONCE)));
    demandSolved(cwd, WARM_UP + ROLLOUTS);
    apart.push(await each((count) => bare(COMMANDS, count)));
    together.push(await each((count) => bare([COMMANDS.join('; ')], count)));
  }
  await policy.close();
  return [
    figure('CPU per rollout of ten commands', median(ours), ' ms'),
    figure('  bare bubblewrap, started for each command', median(apart), ' ms'),
    atMost('  ratio', median(ours) / median(apart), '×', 1.5),
    figure('  bare bubblewrap, started once for all ten', median(together), ' ms'),
  ];
}

/** No rollout gets its last reply until all have run their commands. */
async function memory(cwd: string): Promise<Figure[]> {
  const waiting: (() => void)[] = [];
  let ownMb = Number.NaN;
  const policy = await policyThat(
    () =>
      new Promise<void>((resolve) => {
        if (waiting.push(resolve) < OPEN) return;
        ownMb = (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${run.pids[0]}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
        for (const release of waiting) release();
      }),
  );
  const run = new Watched(collecting(policy, OPEN, OPEN), { cwd });
  const { peakMb } = await run.finished();
  await policy.close();
  demandSolved(cwd, OPEN);
  return [
    atMost(`memory of ng's process, with ${OPEN} workspaces open`, ownMb, ' MB', 500),
    figure('  of all processes, with shared pages counted in each', peakMb, ' MB'),
  ];
}

const suite: Suite = {
  title: 'Terminal tasks',
  method:
    "ng's figure has everything in it but the endpoint: eleven model calls, the workspace, the grader and the stored " +
    `rollout. The peer only runs the commands, on a copy of the files. CPU time is that of every process, less that of a ` +
    `run of ${WARM_UP}. The sides take turns ${ROUNDS} times, and the median counts.`,

  async run({ scratch }) {
    for (const [name, text] of Object.entries(TASK)) {
      mkdirSync(dirname(join(scratch, 'task', name)), { recursive: true });
      writeFileSync(join(scratch, 'task', name), text);
    }
    return [...(await cost(scratch)), ...(await memory(scratch))];
  },
};
export default suite;
