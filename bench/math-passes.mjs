// Grades a file of cases in a fresh process, COUNT times and for at least SECONDS of CPU, and prints each pass.
import { readFileSync } from 'node:fs';

/** @type {typeof import('../src/rewards/math/index.ts')} */
const { gradeMath } = await import(new URL('../dist/src/rewards/math/index.js', import.meta.url).href);
const [file = '', count, seconds = 0] = process.argv.slice(2);
/** @type {import('./math-cases.ts').MathCase[]} */
const cases = JSON.parse(readFileSync(file, 'utf8'));

/** @returns {{ seconds: number, rewards: (number | null)[], milliseconds: number[] }} */
function onePass() {
  /** @type {number[]} */
  const milliseconds = [];
  const before = process.cpuUsage();
  const rewards = cases.map(({ response, ground_truth }) => {
    const start = performance.now();
    try {
      return gradeMath(response, ground_truth).reward;
    } catch {
      return null;
    } finally {
      milliseconds.push(performance.now() - start);
    }
  });
  const { user, system } = process.cpuUsage(before);
  return { seconds: (user + system) / 1e6, rewards, milliseconds };
}

const passes = [];
for (let spent = 0; passes.length < Number(count) || spent < Number(seconds); spent += passes.at(-1)?.seconds ?? 0) {
  passes.push(onePass());
}
console.log(JSON.stringify(passes));
