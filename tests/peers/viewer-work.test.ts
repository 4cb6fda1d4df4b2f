/** How `ng view` shows replies and each kind of work, in real Chromium. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { rollout } from '../analysis/viewer/rows.ts';
import { folder } from '../helpers/harness.ts';
import { browsing, eventually, json } from './support/viewer.ts';
import { makeWork, WORKED } from './support/viewer-samples.ts';

const work = mkdtempSync(join(tmpdir(), 'ng-viewer-'));
const open = browsing();
beforeAll(() => makeWork(work));
afterAll(() => rmSync(work, { recursive: true }));

const runOf = (name) => join(work, `runs/${name}.jsonl`);

async function firstRollout(path) {
  const opened = await open(path);
  await opened.page.locator('.rollouts .row-link').first().click();
  return opened;
}

test('a reply is typeset beside its picture, and the raw text is one key away', async () => {
  const { page, texts } = await firstRollout(runOf('picture'));
  await texts('.reply h4').toEqual(['Solution']);
  await texts('.reply annotation').toEqual([
    'x',
    'x = 7 + 8',
    expect.stringContaining('- x &= -15'),
    expect.stringContaining('\\vec'),
    '\\boxed{15}',
  ]);
  await texts('.reply .hljs-keyword').toEqual(['def', 'return']);
  expect(await page.locator('.reply ol').evaluate((list) => list.start)).toBe(1);
  await texts('.reply td').toEqual(['7', '8']);
  const shown = await page.locator('.reply').textContent();
  for (const kept of ['$5 or $6', '2*3*4 is __init__', '$\\nosuchcommand$', '# <b>sum</b>'])
    expect(shown).toContain(kept);
  expect(await page.locator('.reply pre code').evaluate((code) => getComputedStyle(code).fontFamily)).toContain(
    'monospace',
  );
  await eventually(() => page.evaluate(() => [...document.fonts].some(({ status }) => status === 'loaded'))).toBe(true);
  await eventually(() => page.locator('.conversation img').evaluate((image) => image.naturalWidth)).toBe(1);
  await page.keyboard.press('m');
  await texts('.reply .prose').toEqual([WORKED]);
  await page.reload();
  await texts('.reply .prose').toEqual([WORKED]);
  await page.getByRole('button', { name: 'Raw text' }).click();
  await texts('.reply h4').toEqual(['Solution']);
});

test('a long reply is folded in the middle, even of a block of code', async () => {
  const lines = Array.from({ length: 900 }, (_, at) => `line_${at} = ${at}`).join('\n');
  const files = folder({
    'a.jsonl': [rollout(0, 0, 1, `First.\n\n\`\`\`python\n${lines}\n\`\`\`\n\nThe **answer**.`)],
  });
  const { page, texts } = await firstRollout(files.path());
  await texts('.reply strong').toEqual(['answer']);
  await texts('.reply pre').toEqual([expect.stringMatching(/^line_0 /), expect.stringMatching(/line_899 = 899\n$/)]);
  expect(await page.locator('.reply').textContent()).not.toContain('line_450');
  await page.locator('.reply .fold').click();
  await texts('.reply pre').toEqual([`${lines}\n`]);
});

test('a terminal episode is commands and output, with its grader and side traces', async () => {
  const { page, texts, follow } = await open(join(work, 'runs'));
  await follow('terminal');
  await page.locator('.rollouts .row-link').click();
  await texts('.command .prose').toEqual(['echo hello; ls /nowhere', 'touch conftest.py; echo done > answer']);
  await texts('.conversation .output').toEqual([expect.stringMatching(/^hello\n.*\[exit status 2\]$/s), '[no output]']);
  await texts('[aria-label=Grader] > :not(header)').toEqual([
    expect.stringMatching(/^Undone.*conftest.py/),
    'checking the answer\n',
  ]);
  await follow('Runs');
  await follow('harness');
  await page.locator('.rollouts .row-link').click();
  await texts('.reply .prose').toEqual(['Nothing to do.']);
  await page.getByRole('link', { name: 'side' }).click();
  await texts('.reply .prose').toEqual(['A title']);
});

test('a grader that was tampered with says so', async () => {
  const row = { ...JSON.parse(readFileSync(runOf('terminal'), 'utf8')), reward: 0, tampered: 'the grader was killed' };
  const { texts } = await firstRollout(folder({ 'run.jsonl': [row] }).path('run.jsonl'));
  await texts('[aria-label=Grader] .error').toEqual(['Tampered with: the grader was killed']);
});

test('a program stands beside its tests and the first failure', async () => {
  const { page, texts } = await firstRollout(runOf('code'));
  await texts('[aria-label=Program] .prose').toEqual([expect.stringContaining('print(int(input()) % 9)')]);
  await texts('.first-failure h3').toEqual(['First failure: test 2 wrong']);
  await texts('.first-failure .parts > div').toEqual([
    'input1234',
    'expected10',
    expect.stringMatching(/^output1\s*$/),
  ]);
  await texts('.tests li').toHaveLength(3);
  const [program, tests] = await Promise.all(
    ['Program', 'Tests'].map((name) => page.getByLabel(name, { exact: true }).boundingBox()),
  );
  expect(tests.y).toBe(program.y);
});

test("a group's verdicts are each in the row and column of the answers that were compared", async () => {
  const rows = readFileSync(runOf('pairs'), 'utf8').trim().split('\n').map(JSON.parse);
  const scores = rows
    .toSorted((a, b) => a._ng_rollout_index - b._ng_rollout_index)
    .map((row) => JSON.stringify(row.response.output).match(/!/g).length);
  const { texts, follow } = await firstRollout(runOf('pairs'));
  const verdicts = scores.flatMap((own) =>
    scores.map((other) => (own === other ? '' : `${own > other ? 'won' : 'lost'} ${own}:${other}`)),
  );
  await texts('.pairwise td:nth-child(n + 3)').toEqual(verdicts);
  await follow('Rollout 2');
  await texts('.reply .prose').toEqual([`Answer ${'!'.repeat(scores[2])}`]);
});

test('a mix is shown and filtered by environment, from the table of models too', async () => {
  const parts = Object.values((await json('report', runOf('mix'))).by_agent);
  const { page, texts, follow } = await open(runOf('mix'), runOf('picture'));
  await follow('mix');
  await texts('[aria-label="By environment"] b').toEqual(parts.map(({ mean_reward }) => mean_reward.toFixed(2)));
  await page.locator('.measured', { hasText: 'math' }).click();
  await texts('.rollouts .row-link').toHaveLength(parts[0].rollouts);
  await follow('Runs');
  await follow('Models by benchmarks');
  await page.locator('.cell[href*=mcqa]').click();
  await texts('.rollouts td:first-child small').toEqual(Array(parts[1].rollouts).fill('mcqa · rollout 0'));
});

test("the table of models by benchmarks is ng eval's, and each cell opens its run", async () => {
  const { table } = await json('report', join(work, 'eval'));
  const { page, texts, follow, stat } = await open(join(work, 'eval'));
  await follow('Models by benchmarks');
  await texts('.cell').toHaveLength(4);
  for (const { model, benchmark, mean_reward } of table.cells) {
    await page.locator('.board').waitFor();
    const column = (await page.locator('.board thead th').allTextContents()).indexOf(benchmark);
    const cell = page.locator(`.board tr:has(th:text-is("${model}")) > :nth-child(${column + 1}) .cell`);
    expect(await cell.textContent()).toContain(mean_reward.toFixed(3));
    await cell.click();
    await stat('Mean reward').toEqual([mean_reward.toFixed(3)]);
    await texts('.heading p').toEqual([expect.stringMatching(`^${model} · `)]);
    await texts('h1').toEqual([`${benchmark}/${model}`]);
    await page.goBack();
  }
});

test("the paper's protocol leads with its own total", async () => {
  const [{ key_metrics }] = JSON.parse(readFileSync(join(work, 'runs/original_aggregate_metrics.json'), 'utf8'));
  const { stat } = await open(runOf('original'));
  await stat('overall_score').toEqual([key_metrics.overall_score.toFixed(3)]);
});

test("a solver's error is shown under that solver alone", async () => {
  const { page, texts } = await firstRollout(runOf('solver'));
  await texts('.seats .button:has(.failed)').toEqual([expect.stringMatching(/^solver \d failed$/)]);
  await texts('.conversation .notice').toEqual([expect.stringContaining('400')]);
  await page.getByRole('link', { name: /^proposer/ }).click();
  await texts('.reply .prose').toEqual([expect.stringContaining('6 times 7')]);
  await texts('.conversation .notice').toEqual([]);
});
