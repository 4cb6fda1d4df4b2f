import { join } from 'node:path';
import { expectRewards, policyFlags, startStandIn, writeTasks } from '../jobs.ts';
import { measure, median, NG } from '../measure.ts';
import { atMost, figure, type Suite } from '../suite.ts';

const [FEW, MANY, ROUNDS] = [4000, 40_000, 3];

const suite: Suite = {
  title: 'Memory: ten times the short tasks',
  method: `One-line tasks on ng run mcqa, a rollout each, and the instant endpoint, whose reply names no option. Memory is the process's peak, and the median of ${ROUNDS} runs counts.`,
  async run({ scratch }) {
    const [url, output] = [await startStandIn(), join(scratch, 'out.jsonl')];
    const peakOf = async (count: number): Promise<number> => {
      const tasks = Array.from({ length: count }, (_, index) => ({
        question: `Question ${index}?`,
        options: [{ A: 'x' }, { B: 'y' }],
        expected_answer: 'A',
      }));
      const files = ['-i', writeTasks(join(scratch, 'tasks.jsonl'), tasks), '-o', output, '--overwrite'];
      const peaks: number[] = [];
      while (peaks.length < ROUNDS) {
        peaks.push((await measure([...NG, 'run', 'mcqa', ...files, ...policyFlags(url)])).peakMb);
        await expectRewards(output, count, 0);
      }
      return median(peaks);
    };
    const [few, many] = [await peakOf(FEW), await peakOf(MANY)];
    return [
      figure(`peak memory, ${FEW} tasks`, few, ' MB'),
      figure(`peak memory, ${MANY} tasks`, many, ' MB'),
      atMost('  of the first', many / few, '×', 1.3),
    ];
  },
};
export default suite;
