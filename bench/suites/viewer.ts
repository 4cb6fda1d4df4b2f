import { closeSync, fsyncSync, openSync, rmSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { assistantMessage, responseOf, usageOf } from '../../src/contract/items.ts';
import { seededRandom } from '../../src/support/random.ts';
import { launchChromium } from '../chromium.ts';
import { NG, Watched } from '../measure.ts';
import { atMost, figure, type Suite } from '../suite.ts';

const [TASKS, REPEATS] = [10_000, 10];
const NEEDLE = 'heliotrope';
const PATIENCE = { timeout: 300_000 };
/** Settles on the frame after the one that draws 50 rows. The driver's own waits poll up to half a second apart. */
const ROWS_DRAWN = `new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error('no rows came')), 60000);
  const look = () => requestAnimationFrame(document.querySelectorAll('.rollouts tbody tr').length < 50 ? look : resolve);
  look();
})`;
const prose = (sentences: number): string => 'A "long" talk goes on, and each turn adds a line.\n'.repeat(sentences);

function writeRun(path: string): void {
  const random = seededRandom(1);
  const input = Array.from({ length: 9 }, (_, turn) => ({ role: turn % 2 ? 'assistant' : 'user', content: prose(16) }));
  const fd = openSync(path, 'w');
  for (let task = 0; task < TASKS; task++) {
    const lines = Array.from({ length: REPEATS }, (_, repeat) => {
      const score = Number(random() < 0.6);
      const answer = task === TASKS - 1 && repeat === 0 ? NEEDLE : prose(30);
      const evaluation = {
        question: `Is rule ${task} kept?`,
        verdict: score ? 'YES' : 'NO',
        judge_response: prose(12),
      };
      const row = {
        ...{ id: `task-${task}`, axis: `axis ${task % 4}`, _ng_task_index: task, _ng_rollout_index: repeat },
        responses_create_params: { input },
        response: responseOf('bench', [assistantMessage(answer)], { usage: usageOf(2000, 400) }),
        reward: score,
        rubric_evaluations: [{ ...evaluation, pass_criteria: 'YES', score }],
      };
      return `${JSON.stringify(row)}\n`;
    });
    writeSync(fd, lines.join(''));
  }
  // Or the system would still be writing it out during the measurement.
  fsyncSync(fd);
  closeSync(fd);
}

const suite: Suite = {
  title: 'The viewer on 100,000 rollouts',
  method:
    `${TASKS} tasks × ${REPEATS} generated rubric rollouts, in a file that has just been written. Chromium is open ` +
    'already. The first two times run from the launch of `ng view`: until the first 50 rows are on the page, and until ' +
    "the page counts every rollout. The search is for a word in one of the last rows. Memory is the server's.",
  async run({ scratch }) {
    const path = join(scratch, 'viewer.jsonl');
    const browser = await launchChromium();
    try {
      writeRun(path);
      const page = await browser.newPage();
      const viewer = new Watched([...NG, 'view', path, '--port', '0', '--json']);
      const since = (start: number): number => (performance.now() - start) / 1000;
      await page.goto((await viewer.firstLine<{ url: string }>()).url);
      await page.evaluate(ROWS_DRAWN);
      const firstPage = since(viewer.launchedAt);
      await page.getByText('These figures are partial').waitFor();
      await page.getByText('100,000 rollouts', { exact: true }).waitFor(PATIENCE);
      const whole = since(viewer.launchedAt);
      const typed = performance.now();
      await page.getByRole('searchbox').fill(NEEDLE);
      await page.getByText('1 rollout', { exact: true }).waitFor(PATIENCE);
      const search = since(typed);
      await viewer.stop();
      return [
        figure('File', statSync(path).size / 1e6, ' MB'),
        atMost('First page', firstPage, ' s', 2),
        figure('Every row read', whole, ' s'),
        figure('Search of every row', search, ' s'),
        figure('Peak memory', viewer.peakMb, ' MB'),
      ];
    } finally {
      await browser.close();
      rmSync(path, { force: true });
    }
  },
};
export default suite;
