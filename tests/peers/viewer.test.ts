/** Every view of `ng view`, in real Chromium. */
import { appendFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scrambled } from '../../resources_servers/rubiks_cube/cube.ts';
import { failure, rollout } from '../analysis/viewer/rows.ts';
import { makeSamples } from '../analysis/viewer/samples.ts';
import { folder, mock } from '../helpers/harness.ts';
import { job } from '../helpers/runs.ts';
import { browsing, eventually, json } from './support/viewer.ts';

const samples = mkdtempSync(join(tmpdir(), 'ng-viewer-'));
const open = browsing();
beforeAll(() => makeSamples(samples));
afterAll(() => rmSync(samples, { recursive: true }));

test("a run shows the report's figures, and its table is filtered, searched, paged and linked to", async () => {
  const report = await json('report', join(samples, 'baseline.jsonl'));
  expect(report.failures).toBeGreaterThan(0);
  const { page, texts, follow, stat } = await open(samples);
  await texts('.runs .row-link').toHaveLength(8);
  await follow('baseline');
  await stat('Mean reward').toEqual([report.mean_reward.toFixed(3)]);
  await texts('.measured b').toEqual(Object.values(report.by_axis).map(({ mean }) => mean.toFixed(2)));
  await texts('.whisker').toHaveLength(4);
  await texts('.rollouts .row-link').toHaveLength(50);
  await page.keyboard.press(']');
  await texts('.rollouts .row-link').toHaveLength(46);

  await page.locator('.column.failed').click();
  await texts('.rollouts .pill').toEqual(Array(report.failures).fill('failed'));
  await page.locator('.rollouts .row-link').first().click();
  await texts('.failure code').toEqual(['provider_refused']);
  await page.keyboard.press('Escape');
  await follow('Clear');

  await page.locator('.column.good').click();
  await page.keyboard.press('/');
  await page.keyboard.type('SHAKSHUKA');
  const found = readFileSync(join(samples, 'baseline.jsonl'), 'utf8')
    .split('\n')
    .filter((row) => row.includes('Shakshuka'));
  await texts('.rollouts .row-link').toEqual(found.map(() => 'example-03'));
  await page.reload();
  await texts('.rollouts .row-link').toEqual(found.map(() => 'example-03'));
  expect(await page.getByRole('searchbox').inputValue()).toBe('SHAKSHUKA');
});

test('a transcript is reached by keys, and its marks are what ng calibrate reads', async () => {
  const path = join(samples, 'candidate.jsonl');
  const { page, texts } = await open(path);
  await texts('.rollouts .row-link').toHaveLength(50);
  for (const key of ['j', 'j', 'Enter']) await page.keyboard.press(key);
  await texts('.heading p').toEqual([expect.stringContaining('Rollout 1')]);
  await page.keyboard.press('k');
  await texts('.heading p').toEqual([expect.stringContaining('Rollout 0')]);
  const row = JSON.parse(readFileSync(path, 'utf8').split('\n')[0]);
  await texts('.reply .prose').toEqual([row.generated_response]);
  await texts('.thinking .prose').toHaveLength(1);
  await texts('.ruling > div > .prose').toEqual(row.rubric_evaluations.map((item) => item.judge_response));

  await page.getByRole('button', { name: 'Wrong' }).first().click();
  await page.getByRole('button', { name: 'Right' }).last().click();
  await texts('[aria-pressed=true]').toEqual(['Wrong', 'Right']);
  await page.reload();
  await texts('[aria-pressed=true]').toEqual(['Wrong', 'Right']);
  expect(await json('calibrate', path)).toMatchObject({
    against: 'labels',
    agreement: 0.5,
    disagreements: [{ item: 0 }],
  });
});

test.each(['cube_best_of_g', 'cube_tools'])('%s is drawn turn by turn', async (name) => {
  const { page, texts, follow } = await open(join(samples, `${name}.jsonl`));
  await follow('Task 2');
  const stickers = page.locator('.cube .net .sticker');
  const drawn = () =>
    eventually(() => stickers.evaluateAll((all) => all.map((each) => each.classList[1].at(-1)).join('')));
  for (const moves of [['R', 'U2', "F'"], ['R', 'U2'], ['R'], []]) {
    await drawn().toBe(scrambled(moves));
    await page.keyboard.press('ArrowRight');
  }
  await texts('.outcome > .pill').toEqual(['solved']);
  await texts('.candidates > details').toHaveLength(name === 'cube_tools' ? 0 : 16);
  await page.reload();
  await drawn().toBe(scrambled([]));
});

test('seats, tool calls and a verdict without a rubric are shown', async () => {
  const { page, texts, follow } = await open(samples);
  await follow('proposer_solver');
  await follow('Task 0');
  await texts('.seats h3').toEqual(['proposer', 'solver']);
  await page.getByRole('link', { name: 'solver 2' }).click();
  await texts('.reply annotation').toEqual(['\\boxed{42}']);
  await follow('Runs');
  await follow('counter');
  await follow('Task 0');
  await texts('.call .prose, .result .prose').toEqual(['{"count":4}', '{"success":true}']);
  await follow('Runs');
  await follow('math');
  await follow('Task 1');
  await texts('.facts > div').toContain('extracted_answer15');
  await page.getByRole('button', { name: 'Wrong' }).click();
  await texts('.marks > span').toEqual(['You marked the verdict wrong']);
});

test('two runs are compared as ng compare does, and shown side by side', async () => {
  const result = await json('compare', join(samples, 'baseline.jsonl'), join(samples, 'candidate.jsonl'));
  const { page, texts, follow, stat } = await open(samples);
  for (const name of ['baseline', 'candidate']) {
    await page.getByLabel(`Compare ${name}`).click();
    await texts('.pick:has(:checked) b').toContain(name === 'baseline' ? 'A' : 'B');
  }
  await follow('Compare A and B');
  await stat('B minus A').toEqual([`+${result.difference.toFixed(3)}`]);
  await texts('h1').toEqual(['B is better than A']);
  await page.locator('.flips a').first().click();
  const [{ title }] = result.flipped.improved;
  await texts('.side-by-side h1').toEqual([`${title} 0`, `${title} 1`]);
  await texts('.side-by-side .reply').toHaveLength(2);
});

test('a run is followed while ng run writes it, and after it is killed', async () => {
  const gate = {};
  const opened = new Promise((resolve) => Object.assign(gate, { resolve }));
  const run = await job(6, async ({ text }) => {
    if (/task [2-5]/.test(text)) await opened;
    return /task 5/.test(text) ? { fault: 'hang' } : '[[YES]]';
  });
  const { page, viewer, texts, follow } = await open(run.path());
  await page.getByText('No run yet').waitFor();
  const { child, done } = run.start();
  await follow('out');
  await texts('.status').toEqual(['running2 of 6']);
  await texts('.notice').toEqual([expect.stringContaining('still being written')]);
  gate.resolve();
  await texts('.rollouts .row-link').toHaveLength(5);
  child.kill('SIGKILL');
  await done;
  appendFileSync(run.path('out.jsonl'), '{"reward": 1, "resp');
  await texts('.status').toEqual(['unfinished5 of 6']);
  await texts('.notice').toContainEqual(expect.stringContaining('out.jsonl:6 is cut short'));
  await viewer.close();
  await texts('[role=alert]').toEqual([expect.stringContaining('Is ng view still running?')]);
});

test('markup and script stay text in every view', async () => {
  const listener = await mock('never asked');
  const evil = `<img src="${listener.url}/a" onerror="alert(1)"><script>alert(2)</script><iframe src="javascript:alert(3)"></iframe>![x](${listener.url}/b) $\\href{${listener.url}/d}{x}$`;
  const output = [
    { type: 'reasoning', summary: [{ text: evil }] },
    { type: 'function_call', name: evil, arguments: evil },
    { type: 'function_call_output', output: { type: 'script', props: { dangerouslySetInnerHTML: { __html: evil } } } },
    { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: evil }] },
  ];
  const input = [{ role: evil, content: [{ type: 'input_image', image_url: `${listener.url}/c` }] }];
  const turns = [{ start: 0, end: 4, action: evil, reward: 0, info: { facelets: evil } }];
  const groups = [{ turn: 0, chosen: 0, alternatives: [{ action: evil, score: 0, output }] }];
  const trace = {
    agent: { name: evil },
    reward: 0,
    responses_create_params: { input },
    response: { output },
    turns,
    groups,
  };
  const item = {
    question: evil,
    verdict: evil,
    pass_criteria: evil,
    judge_response: evil,
    judge_prompt: evil,
    score: 0,
  };
  const row = (reward) =>
    rollout(0, 0, reward, evil, {
      id: evil,
      _ng_task_index: evil,
      axis: evil,
      [evil]: evil,
      traces: [trace, trace],
      rubric_evaluations: [item],
    });
  const files = folder({
    '<b>a.jsonl': [row(0)],
    '<b>a_failures.jsonl': [{ ...failure(1, 0, evil), failure_reason: evil }],
    'b.jsonl': [row(1)],
  });
  const { page, texts, follow } = await open(files.path());
  const inert = async (selector) => {
    await texts(selector).toContainEqual(expect.stringContaining(evil.slice(0, 60)));
    expect(await page.locator('body :is(img, script, iframe), a[href]:not([href^="#/"])').count()).toBe(0);
  };
  await follow('<b>a');
  await inert('.measured .name');
  await inert('.rollouts .warned');
  await page.locator('.rollouts .row-link').first().click();
  await texts('.conversation .reply .prose').toEqual([evil]);
  await page.getByText('The stored row').click();
  await texts('[aria-label=Fields] .prose').toContainEqual(expect.stringContaining('<script>alert(2)</script>'));
  await inert('.ruling .prose');
  await follow('Runs');
  for (const [at, name] of ['<b>a', 'b'].entries()) {
    await page.getByLabel(`Compare ${name}`).click();
    await texts('.pick:has(:checked)').toHaveLength(at + 1);
  }
  await follow('Compare A and B');
  await inert('.flips a');
  await page.locator('.flips a').click();
  await texts('.side-by-side .conversation .reply .prose').toEqual([evil, evil]);
  await inert('.seats h3');
  expect(listener.requests).toEqual([]);
  // Should a later change write markup, the page's policy stops it.
  const written = page.evaluate(() => document.body.insertAdjacentHTML('beforeend', '<i>markup</i>'));
  page.removeAllListeners('console');
  await expect(written).rejects.toThrow('TrustedHTML');
});

test('the theme follows the system until one is picked, and a dead link says so', async () => {
  const { page, url, texts } = await open(samples);
  const ground = () =>
    eventually(() => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor));
  const [light, dark] = ['rgb(246, 246, 249)', 'rgb(14, 15, 20)'];
  await ground().toBe(light);
  await page.emulateMedia({ colorScheme: 'dark' });
  await ground().toBe(dark);
  await page.keyboard.press('t');
  await ground().toBe(light);
  await page.reload();
  await ground().toBe(light);
  await page.keyboard.press('?');
  await texts('dialog[open] h2').toEqual(['Keys']);
  await page.goto(`${url}/#/run/unknown`);
  await texts('[role=alert]').toEqual(['this run is not among those that ng view was given']);
});
