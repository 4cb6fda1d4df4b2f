/** Moving about in `ng view`, searching and marking, in real Chromium. */
import { expect, test } from 'vitest';
import { rollout } from '../analysis/viewer/rows.ts';
import { makeSamples } from '../analysis/viewer/samples.ts';
import { cli } from '../helpers/cli.ts';
import { folder } from '../helpers/harness.ts';
import { job, taskNumber } from '../helpers/runs.ts';
import { browsing, json } from './support/viewer.ts';

const open = browsing();
const tasks = (count, reward = () => 1) => Array.from({ length: count }, (_, task) => rollout(task, 0, reward(task)));

test('Back, Esc and the pager keep the place in the table', async () => {
  const { page, texts, follow, inView } = await open(folder({ 'a.jsonl': tasks(120) }).path());
  const at = async (id) => {
    await texts('.row-link:focus').toEqual([id]);
    await inView('.row-link:focus').toBe(true);
  };
  await follow('t35');
  await texts('h1').toEqual(['t35 1']);
  await page.goBack();
  await at('t35');
  await follow('t49');
  await follow('Next →');
  await texts('h1').toEqual(['t50 1']);
  await page.keyboard.press('Escape');
  await at('t50');
  await texts('.pager > .muted').toEqual(['Page 2 of 3']);
  await follow('← Previous');
  await texts('tbody tr:first-child .row-link').toEqual(['t0']);
  await inView('.rollouts .row-link').toBe(true);
});

test('a comparison names its tasks by their prompts, steps through them, and keeps its list', async () => {
  const { page, texts, follow, inView } = await open(
    folder({ 'a.jsonl': tasks(60, () => 0), 'b.jsonl': tasks(60) }).path(),
  );
  for (const [at, name] of ['a', 'b'].entries()) {
    await page.getByLabel(`Compare ${name}`).click();
    await texts('.pick:has(:checked)').toHaveLength(at + 1);
  }
  await follow('Compare A and B');
  await page.locator('.flips a', { hasText: 'question 40' }).click();
  await texts('h1').toEqual(['t40 0', 't40 1']);
  await page.goBack();
  await texts('.flips a:focus small').toEqual(['t40']);
  await page.keyboard.press('Enter');
  await follow('Next →');
  await texts('h1').toEqual(['t41 0', 't41 1']);
  await page.keyboard.press('Escape');
  await texts('.flips a:focus small').toEqual(['t41']);
  await inView('.flips a:focus').toBe(true);
});

test('Back undoes a search, and the box always holds the phrase of its results', async () => {
  const { page, texts } = await open(folder({ 'a.jsonl': tasks(30) }).path());
  const box = page.getByRole('searchbox');
  const shows = async (phrase, rows) => {
    await texts('.matches').toEqual([rows]);
    expect(await box.inputValue()).toBe(phrase);
  };
  await box.fill('question');
  await page.waitForURL(/q=question$/);
  await box.fill('question 1');
  await shows('question 1', '11 rollouts');
  await box.fill('answer 7');
  await shows('answer 7', '1 rollout');
  await page.goBack();
  await shows('question 1', '11 rollouts');
  await page.goBack();
  await shows('', '30 rollouts');
  await page.goForward();
  await shows('question 1', '11 rollouts');
});

test('a match is shown in its row and in the transcript, however it was broken or folded', async () => {
  const filler = 'Some words that go on. '.repeat(300);
  const rows = [`<think>${filler}a rare\nbird ${filler}</think>Done.`, 'None.', `${filler}a *rare* bird`];
  const { page, texts, follow, inView } = await open(
    folder({ 'a.jsonl': rows.map((text, task) => rollout(task, 0, 1, text)) }).path(),
  );
  await page.getByRole('searchbox').fill('Rare bird');
  await texts('.match .tag').toEqual(['thinking', 'reply']);
  await texts('.rollouts mark').toEqual(['rare bird', 'rare* bird']);
  await follow('t0');
  await texts('.thinking mark').toEqual(['rare\nbird']);
  await inView('.thinking mark').toBe(true);
  await page.keyboard.press('j');
  await texts('.reply mark').toEqual(['rare* bird']);
});

test('a link with a search in a large run gets its neighbours', async () => {
  const rows = Array.from({ length: 20_000 }, (_, task) =>
    rollout(task, 0, 1, task % 9990 ? 'a needless haystack' : 'a needle here'),
  );
  const { page, url, texts, follow } = await open(folder({ 'a.jsonl': rows }).path());
  const [{ id }] = await (await fetch(`${url}/api/runs`)).json();
  await page.goto(`${url}/#/run/${id}/9990:0?q=needle+here`);
  await texts('.heading a.button').toEqual(['← Previous', 'Next →']);
  await follow('Next →');
  await texts('h1').toEqual(['t19980 1']);
});

test('marks have keys, a column and a filter, and stay apart in joined runs', async () => {
  const files = folder({ 'a.jsonl': [rollout(0, 0, 0, 'first'), rollout(0, 0, 0, 'second'), rollout(1, 0, 1)] });
  const { page, texts, follow } = await open(files.path());
  await page.getByLabel('Marks').selectOption('none');
  await page.waitForURL(/mark=none/);
  await page.locator('.row-link[href*="mark=none"]').first().click();
  await texts('.reply .prose').toEqual(['first']);
  await page.keyboard.press('r');
  await texts('.marks > span').toEqual(['You marked the verdict right']);
  await page.keyboard.press('j');
  await texts('.reply .prose').toEqual(['second']);
  await page.keyboard.press('w');
  await texts('.marks > span').toEqual(['You marked the verdict wrong']);
  await page.keyboard.press('Escape');
  await texts('.rollouts .row-link').toEqual(['t1']);
  await follow('Clear');
  await texts('td.mark').toEqual(['right', 'wrong', '']);
  await page.getByLabel('Marks').selectOption('wrong');
  await texts('td.mark').toEqual(['wrong']);
  expect(await json('calibrate', files.path('a.jsonl'))).toMatchObject({ items: 2, agreement: 0.5, unmatched: 0 });
});

test('a mark on an episode of tool calls does not pass to the episode that replaces it', async () => {
  const episode = (move) => ({
    ...rollout(0, 0, 0),
    response: { output: [{ type: 'function_call', name: 'apply_move', arguments: move }] },
    rubric_evaluations: undefined,
  });
  const files = folder({ 'a.jsonl': [episode('R')] });
  const { page, texts, follow } = await open(files.path());
  await follow('t0');
  await page.getByRole('button', { name: 'Wrong' }).click();
  await texts('[aria-pressed=true]').toEqual(['Wrong']);
  files.write('a.jsonl', [episode('U2')]);
  await texts('.call .prose').toEqual(['U2']);
  await texts('[aria-pressed=true]').toEqual([]);
  expect(await cli(['calibrate', files.path('a.jsonl')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no label is about'),
  });
});

test.each([420, 800, 1400])('at %i px, names can be read, and the stepper moves the transcript', async (width) => {
  const files = folder({ 'a-run-with-a-rather-long-name.jsonl': tasks(3) });
  await makeSamples(files.path(), ['cube_tools']);
  const { page, follow, inView } = await open(files.path());
  await page.setViewportSize({ width, height: 600 });
  const fits = async (selector) => {
    await page.locator(selector).first().waitFor();
    const clipped = (all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className);
    expect(await page.locator(`html, .flush, ${selector}`).evaluateAll(clipped)).toEqual([]);
  };
  await fits('.runs .row-link');
  expect((await page.locator('.runs .row-link').first().boundingBox()).width).toBeGreaterThan(150);
  await follow('cube_tools');
  await fits('.rollouts tbody tr > :nth-child(2)');
  await follow('Task 2');
  await fits('.conversation');
  for (const turn of [1, 2, 3]) {
    await page.locator(`.moves > [title="Turn ${turn}"]`).click();
    await inView(`.turn[aria-current=true]:has-text("Turn ${turn}")`).toBe(true);
    await inView('.cube').toBe(true);
  }
});

test('a resume moves the progress, and scores the rollout that is open', async () => {
  const gate = { failing: true };
  const opened = new Promise((resolve) => Object.assign(gate, { resolve }));
  const run = await job(4, async (request) => {
    if (gate.failing) return taskNumber(request) > 0 ? { fault: 400 } : '[[YES]]';
    if (taskNumber(request) > 1) await opened;
    return '[[YES]]';
  });
  await run.start().done;
  gate.failing = false;
  const { page, texts } = await open(run.path('out.jsonl'));
  const { done } = run.start('--resume');
  await texts('.status').toEqual(['running2 of 4']);
  await page.locator('.row-link[data-row="3:0"]').click();
  await texts('h1 .pill').toEqual(['failed']);
  gate.resolve();
  await done;
  await texts('h1 .pill').toEqual(['1']);
  await texts('.failure').toEqual([]);
});

test.each(['light', 'dark'])('an axis that is not picked can be read in the %s theme', async (colorScheme) => {
  const { page } = await open(folder({ 'a.jsonl': tasks(4) }).path());
  await page.emulateMedia({ colorScheme });
  await page.locator('.measured').first().click();
  await page.locator('.measured[aria-current=true]').waitFor();
  const contrasts = await page.locator('.measured[aria-current=false] > :not(.track)').evaluateAll((all) =>
    all.map((element) => {
      const channels = (colour) => colour.match(/\d+/g).map(Number);
      const ground = channels(getComputedStyle(element.closest('.card')).backgroundColor);
      const opacity = getComputedStyle(element).opacity * getComputedStyle(element.parentElement).opacity;
      const ink = channels(getComputedStyle(element).color).map(
        (own, at) => own * opacity + ground[at] * (1 - opacity),
      );
      const light = (rgb) =>
        [0.2126, 0.7152, 0.0722].reduce(
          (sum, weight, at) => sum + weight * ((rgb[at] / 255 + 0.055) / 1.055) ** 2.4,
          0.05,
        );
      return Math.max(light(ink) / light(ground), light(ground) / light(ink));
    }),
  );
  expect(contrasts).toHaveLength(3);
  expect(Math.min(...contrasts)).toBeGreaterThan(4.5);
});
