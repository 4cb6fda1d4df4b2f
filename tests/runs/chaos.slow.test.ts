import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/support/random.ts';
import { isJudge, job, rubricTasks, taskNumber } from '../helpers/runs.ts';

const [TASKS, REPEATS, KILLS] = [2500, 4, 5];
const FAULTS = [
  ...[500, 502, 503, 408, 'reset', 'cut', 'garbage', 'error_in_200', 'no_output'].map((fault) => ({ fault })),
  { fault: 429, headers: { 'retry-after-ms': 5 } },
];
/** Replies that only a judge is at fault for. A careless reader would score either. */
const NO_VERDICTS = ['[[YES]] or [[MAYBE]]', { text: '[[YES]]', truncated: true }];

/** The verdict depends on the answer that the judge is shown, so an answer judged for another task shows. */
function honest(request) {
  if (!isJudge(request)) return `answer ${taskNumber(request)}`;
  const answer = Number(/answer (\d+)/.exec(request.text)[1]);
  return answer === taskNumber(request) && answer % 3 > 0 ? '[[YES]]' : '[[NO]]';
}

const rewards = (rows) =>
  rows.map((row) => `${row._ng_task_index}:${row._ng_rollout_index} ${row.id} ${row.reward}`).sort();

test('10,000 rollouts, a fifth of the calls faulty, killed at random: the rewards of a clean run', {
  timeout: 400_000,
}, async () => {
  const flags = ['--num-repeats', String(REPEATS), '--concurrency', '1000'];
  const clean = await job(TASKS, honest);
  expect((await clean.run(...flags)).code).toBe(0);
  const expected = rewards(clean.scored());
  expect(expected).toHaveLength(TASKS * REPEATS);

  const random = seededRandom(2026);
  let faults = 0;
  const run = await job(rubricTasks(TASKS), (request) => {
    if (random() >= 0.2) return honest(request);
    faults++;
    const choices = isJudge(request) ? [...FAULTS, ...NO_VERDICTS] : FAULTS;
    return choices[Math.floor(random() * choices.length)];
  });
  const size = (files) => statSync(files.path('out.jsonl'), { throwIfNoEntry: false })?.size ?? 0;
  const points = Array.from({ length: KILLS }, (_, kill) => ((kill + random()) / (KILLS + 1)) * size(clean));
  for (const [kill, point] of points.entries()) {
    const { child, done } = run.start('--resume', ...flags);
    const asked = run.endpoint.requests.length;
    await expect
      .poll(() => size(run) > point && run.endpoint.requests.length > asked, { timeout: 120_000, interval: 5 })
      .toBe(true);
    child.kill(kill === 2 ? 'SIGINT' : 'SIGKILL');
    expect([null, 130]).toContain((await done).code);
  }
  let code = 3;
  for (let tries = 0; code === 3 && tries < 4; tries++) ({ code } = await run.run('--resume', ...flags));

  expect([code, run.failed()]).toEqual([0, []]);
  expect(faults).toBeGreaterThan(TASKS * REPEATS * 0.4);
  expect(rewards(run.scored())).toEqual(expected);
});
