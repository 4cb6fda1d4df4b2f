import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { pythonEnvironment } from '../../src/support/python-environment.ts';
import { COSTLY_ANSWERS, generateCases, type MathCase, readCases } from '../math-cases.ts';
import { atLeast, atMost, type Figure, figure, type Suite } from '../suite.ts';

const MATH_VERIFY = { name: 'math-verify', python: '3.13', requirements: ['math-verify[antlr4_13_2]==0.9.0'] };
const PASSES = 4;

interface Pass {
  readonly seconds: number;
  readonly rewards: readonly (number | null)[];
  readonly milliseconds?: readonly number[];
}
type Passes = readonly [Pass, ...Pass[]];

async function passesOf(program: string, script: string, file: string, ...limits: number[]): Promise<Passes> {
  const args = [join(PACKAGE_ROOT, 'bench', script), file, ...limits.map(String)];
  return JSON.parse((await promisify(execFile)(program, args, { maxBuffer: 1 << 28 })).stdout);
}

const secondsOf = (passes: readonly Pass[]): number => passes.reduce((sum, { seconds }) => sum + seconds, 0);
const rateOf = (passes: readonly Pass[]): number =>
  passes.reduce((sum, { rewards }) => sum + rewards.length, 0) / secondsOf(passes);

function marksOf(cases: readonly MathCase[], [{ rewards }]: Passes): { accuracy: number; paid: number } {
  return {
    accuracy: (100 * cases.filter(({ expected }, index) => rewards[index] === expected).length) / cases.length,
    paid: cases.filter(({ expected }, index) => expected === 0 && rewards[index] === 1).length,
  };
}

function speeds(when: string, ours: readonly Pass[], theirs: readonly Pass[]): Figure[] {
  return [
    figure(`cases per CPU second, ${when}`, rateOf(ours), ''),
    figure('  Math-Verify 0.9.0', rateOf(theirs), ''),
    atLeast('  ratio', rateOf(ours) / rateOf(theirs), '×', 50),
  ];
}

const suite: Suite = {
  title: 'The math grader',
  method:
    `Each grader gets a fresh process and ${PASSES} passes over the same cases. CPU time is the whole process's, ` +
    'compiler threads included and imports left out. Math-Verify is called as NeMo RL calls it, and its result ' +
    "caches and SymPy's are cleared before each pass; ours keeps no results. For the sustained figure ours goes on until it " +
    'has had as much CPU time as Math-Verify, and every pass of both counts, the first included. The slowest answer is the longest wall ' +
    'time for one answer, in the first pass or among answers made to be costly, which run once in another fresh process.',

  async run({ mathCases, scratch }) {
    const cases = mathCases ? readCases(mathCases) : generateCases(240);
    const costly = Object.values(COSTLY_ANSWERS).map((response) => ({ response, ground_truth: '7' }));
    const [file, costlyFile] = [join(scratch, 'cases.json'), join(scratch, 'costly.json')];
    writeFileSync(file, JSON.stringify(cases));
    writeFileSync(costlyFile, JSON.stringify(costly));
    const [hard] = await passesOf(process.execPath, 'math-passes.mjs', costlyFile, 1);
    if (hard.rewards.some((reward) => reward !== 0)) throw new Error('a costly answer was rewarded, or crashed');
    const theirs = await passesOf(await pythonEnvironment(MATH_VERIFY), 'math_verify_passes.py', file, PASSES);
    const ours = await passesOf(process.execPath, 'math-passes.mjs', file, PASSES, secondsOf(theirs));

    const times = [...(hard.milliseconds ?? []), ...(ours[0].milliseconds ?? [])];
    const slowest = times.reduce((most, time) => Math.max(most, time));
    const at = times.indexOf(slowest);
    const which = Object.keys(COSTLY_ANSWERS)[at] ?? `case ${at - costly.length + 1}`;
    const [own, peer] = [marksOf(cases, ours), marksOf(cases, theirs)];
    const wrong = cases.filter(({ expected }) => expected === 0).length;
    return [
      { measure: 'cases', value: `${cases.length}, ${mathCases ? 'from the file' : 'generated (see --math-cases)'}` },
      atLeast('accuracy', own.accuracy, '%', 99),
      figure('  Math-Verify 0.9.0', peer.accuracy, '%'),
      {
        measure: 'wrong answers rewarded',
        value: `${own.paid} of ${wrong}`,
        target: { text: 'none', met: own.paid === 0 },
      },
      { measure: '  Math-Verify 0.9.0', value: `${peer.paid} of ${wrong}` },
      ...speeds('first pass', ours.slice(0, 1), theirs.slice(0, 1)),
      ...speeds(`passes 2 to ${PASSES}`, ours.slice(1, PASSES), theirs.slice(1)),
      ...speeds(`sustained for ${secondsOf(theirs).toFixed(0)} CPU s each`, ours, theirs),
      atMost(`slowest answer (${which})`, slowest, ' ms', 100),
    ];
  },
};

export default suite;
