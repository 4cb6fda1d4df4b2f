// Grades a file of cases several times in a fresh process, and prints each pass's CPU seconds and slowest answer.
import { readFileSync } from 'node:fs';
import { gradeMath } from '../dist/src/math/index.js';

const [file, count] = process.argv.slice(2);
const cases = JSON.parse(readFileSync(file, 'utf8'));
const passes = Array.from({ length: Number(count) }, () => {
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
});
console.log(JSON.stringify(passes));
