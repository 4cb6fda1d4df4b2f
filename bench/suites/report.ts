import { appendFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { assistantMessage, responseOf, usageOf } from '../../src/contract/items.ts';
import { seededRandom } from '../../src/support/random.ts';
import { measure, NG } from '../measure.ts';
import { atMost, figure, type Suite } from '../suite.ts';

const TASKS = 25_000;
const REPEATS = 4;
const ROLLOUTS = TASKS * REPEATS;
const TEXT = 'Keep the plan short, and note what changed since the earlier list. '.repeat(40);

/** Writes a judged run, and gives its mean reward. */
function writeRun(path: string): number {
  const random = seededRandom(1);
  let total = 0;
  for (let task = 0; task < TASKS; task++) {
    const ease = random();
    const lines = Array.from({ length: REPEATS }, (_, repeat) => {
      const answer = TEXT.slice(0, 200 + Math.floor(1000 * random()));
      const rubric_evaluations = [0, 1, 2].map((item) => ({
        question: `Does the reply keep to request ${item} of conversation ${task}?`,
        judge_response: TEXT.slice(0, 300),
        score: Number(random() < ease),
      }));
      const reward = rubric_evaluations.filter(({ score }) => score === 1).length / 3;
      total += reward;
      const row = {
        id: `task-${task}`,
        axis: `axis-${task % 4}`,
        responses_create_params: { input: [{ role: 'user', content: `${task}. ${TEXT}` }] },
        response: responseOf('model', [assistantMessage(answer)], { usage: usageOf(600, answer.length >> 2) }),
        reward,
        rubric_evaluations,
        _ng_task_index: task,
        _ng_rollout_index: repeat,
      };
      return `${JSON.stringify(row)}\n`;
    });
    appendFileSync(path, lines.join(''));
  }
  return total / ROLLOUTS;
}

export default {
  title: 'A report on 100,000 rollouts',
  method:
    '`ng report --json --by axis` on a generated run of 25,000 tasks with 4 rollouts each. Each task has three rubric ' +
    "questions of its own. Memory is the process's peak resident size. The count and the mean are checked.",
  async run({ scratch }) {
    const path = join(scratch, 'large-run.jsonl');
    const expected = writeRun(path);
    const megabytes = statSync(path).size / 1e6;
    const { peakMb, wallMs, cpuMs, stdout } = await measure([...NG, 'report', path, '--json', '--by', 'axis']);
    rmSync(path);
    const { rollouts, mean_reward } = JSON.parse(stdout);
    if (rollouts !== ROLLOUTS || Math.abs(mean_reward - expected) > 1e-9) {
      throw new Error(`the report has ${rollouts} rollouts with a mean of ${mean_reward}, not ${expected}`);
    }
    return [
      figure('Size of the file', megabytes, ' MB'),
      atMost('Peak memory', peakMb, ' MB', 300),
      figure('CPU time', cpuMs / 1000, ' s'),
      figure('Wall time', wallMs / 1000, ' s'),
    ];
  },
} satisfies Suite;
