import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { gymEnvironment } from '../../src/support/python-environment.ts';
import { measure, median, Watched } from '../measure.ts';
import { atLeast, type Figure, figure, type Suite } from '../suite.ts';

const CODE = 'n = int(input())\nvalues = sorted(map(int, input().split()))\nprint(values[n // 2], sum(values))';
const [WARM_UP, ROUNDS, IN_FLIGHT] = [10, 3, 256];
const OURS = [process.execPath, join(PACKAGE_ROOT, 'bench/code-submissions.mjs')];

/** The least that a runner can do: no isolation, no limits, and no comparison until the end. */
const FRESH = `for ((n = 0; n < $1; n++)); do for test in {0..9}; do /usr/bin/python3 main.py < $test.in > $test.got; done; done
for test in {0..9}; do cmp -s $test.got $test.out || exit 1; done; echo [1]`;

function testsOf(count: number): { inputs: string[]; outputs: string[] } {
  const lists = Array.from({ length: count }, (_, test) => Array.from({ length: 21 }, (_, at) => (test + 1) * at));
  return {
    inputs: lists.map((values) => `${values.length}\n${values.toReversed().join(' ')}\n`),
    outputs: lists.map((values) => `${values[10]} ${values.reduce((sum, value) => sum + value)}\n`),
  };
}

interface Contender {
  /** Takes the number of submissions as its last argument. */
  readonly command: readonly string[];
  readonly count: number;
}

async function cpuMsEach({ command, count }: Contender, cwd: string): Promise<number> {
  const cost = async (submissions: number): Promise<number> => {
    const { cpuMs, stdout } = await measure([...command, String(submissions)], { cwd });
    if (JSON.parse(stdout).some((reward: unknown) => reward !== 1)) throw new Error('a right program did not earn 1');
    return cpuMs;
  };
  return ((await cost(WARM_UP + count)) - (await cost(WARM_UP))) / count;
}

async function versus(
  what: string,
  ours: Contender,
  peer: string,
  theirs: Contender,
  least: number,
  cwd: string,
): Promise<Figure[]> {
  const [own, other]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    own.push(await cpuMsEach(ours, cwd));
    other.push(await cpuMsEach(theirs, cwd));
  }
  return [
    figure(`CPU per submission, ${what}`, median(own), ' ms'),
    figure(`  ${peer}`, median(other), ' ms'),
    atLeast('  ratio', median(other) / median(own), '×', least),
  ];
}

/** Right programs, one of them near its limit, among ones that are wrong, loop, sleep and flood. */
async function underLoad(file: string): Promise<Figure> {
  const near = `import time\nwhile time.process_time() < 0.7: pass\n${CODE}`;
  const bad = ['print(0)', 'while True: pass', 'import time\ntime.sleep(60)', 'while True: print("x" * 1000)'];
  const codes = [near, ...bad, ...Array(59).fill(CODE)];
  writeFileSync(file, JSON.stringify({ codes, unit_tests: testsOf(3), overrides: ['sandbox.cpu_time_s=1'] }));
  const loops = Array.from(
    { length: availableParallelism() },
    () => new Watched(['bash', '-c', 'while :; do :; done']),
  );
  const rewards: unknown[] = JSON.parse((await measure([...OURS, file, String(2 * IN_FLIGHT)])).stdout);
  await Promise.all(loops.map((loop) => loop.stop()));
  const right = rewards.filter((reward, at) => reward === Number(!bad.includes(codes[at % codes.length]))).length;
  return {
    measure: `right rewards, with ${IN_FLIGHT} in flight and a busy loop on each core`,
    value: `${right} of ${rewards.length}`,
    target: { text: 'all', met: right === rewards.length },
  };
}

const suite: Suite = {
  title: 'Code in a sandbox',
  method:
    `One short program on tests of standard input. ng scores it with code_gen, in bubblewrap. CPU time is that of every ` +
    `process, less that of a run of ${WARM_UP} submissions, which holds the start-up. The two sides take turns ${ROUNDS} times, ` +
    "and the median counts. The fresh Python is the sandbox's own, started from a shell loop. NeMo Gym's checker is called " +
    'directly, without Ray or its server.',

  async run({ scratch }) {
    const fileFor = (count: number): string => {
      writeFileSync(join(scratch, `${count}.json`), JSON.stringify({ code: CODE, unit_tests: testsOf(count) }));
      return join(scratch, `${count}.json`);
    };
    const { inputs, outputs } = testsOf(10);
    writeFileSync(join(scratch, 'main.py'), CODE);
    for (const [test, input] of inputs.entries()) {
      writeFileSync(join(scratch, `${test}.in`), input);
      writeFileSync(join(scratch, `${test}.out`), outputs[test] as string);
    }
    const ours = (tests: number, count: number): Contender => ({ command: [...OURS, fileFor(tests)], count });
    const checker = [await gymEnvironment(), join(PACKAGE_ROOT, 'bench/gym_code_checker.py')];
    const gym = (tests: number): Contender => ({ command: [...checker, fileFor(tests)], count: 40 });
    const fresh = { command: ['bash', '-c', FRESH, 'bash'], count: 20 };
    return [
      ...(await versus('ten tests', ours(10, 200), 'a fresh Python a test, with no sandbox', fresh, 6, scratch)),
      ...(await versus('one test', ours(1, 800), "NeMo Gym's checker", gym(1), 4, scratch)),
      ...(await versus('twenty tests', ours(20, 100), "NeMo Gym's checker", gym(20), 1.3, scratch)),
      await underLoad(join(scratch, 'load.json')),
    ];
  },
};

export default suite;
