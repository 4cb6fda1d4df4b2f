import { expect, test } from 'vitest';
import { rubricTask } from '../../analysis/support.ts';
import {
  answering,
  folder,
  mock,
  modelBlock,
  modelRef,
  newCall,
  resourcesRef,
  runtimeOf,
} from '../../helpers/harness.ts';

/** Each judge gives its letters in turn: Y, N, or ? for no verdict. */
async function panelOf(scripts, keys = {}, settings = {}) {
  const say = { Y: '[[YES]]', N: '[[NO]]', '?': 'unsure' };
  const judges = await Promise.all(
    scripts.map((script) => mock((_, n) => ({ text: say[script[(n - 1) % script.length]] }))),
  );
  const runtime = await runtimeOf({
    ...Object.fromEntries(judges.map((judge, at) => [`j${at}`, modelBlock(judge)])),
    mc: { resources_servers: { multichallenge: { judge_panel: judges.map((_, at) => modelRef(`j${at}`)), ...keys } } },
    ...settings,
  });
  const score = (task = rubricTask('a')) => runtime.link(resourcesRef('mc')).score(task, answering('text'), newCall());
  return { judges, score };
}

test('the majority decides, and each vote is recorded', async () => {
  const verdict = await (await panelOf(['N', 'Y', 'Y'])).score();
  expect(verdict.reward).toBe(1);
  expect(verdict.judge_disagreement).toBeCloseTo(1 / 3, 12);
  const [{ votes, judge_response }] = verdict.rubric_evaluations;
  expect(votes.map((vote) => `${vote.judge} ${vote.verdict}`)).toEqual(['j0 NO', 'j1 YES', 'j2 YES']);
  expect(judge_response).toBe('[[YES]]');
});

test('a tie or a member without a verdict is a failure', async () => {
  await expect((await panelOf(['Y', 'N'])).score()).rejects.toMatchObject({
    kind: 'judge_failed',
    message: expect.stringContaining('tied'),
  });
  await expect((await panelOf(['Y', 'Y', '?'])).score()).rejects.toMatchObject({ kind: 'judge_failed' });
});

test('on request a tie earns nothing, whatever passes the item', async () => {
  const { score } = await panelOf(['Y', 'N'], { on_tie: 'zero', aggregation_mode: 'weighted' });
  const rubric = [{ question: 'a?' }, { question: 'b?', pass_criteria: 'NO' }, { question: 'c?', weight: -1 }];
  expect(await score(rubricTask('a', { rubric }))).toMatchObject({ reward: -0.5, judge_disagreement: 0.5 });
});

test("the cache keeps a judge's votes apart", async () => {
  const { judges, score } = await panelOf(['YNN'], { judge_votes: 3 }, { judge_cache: folder().path('cache') });
  const first = await score();
  expect(first.reward).toBe(0);
  expect(await score()).toEqual(first);
  expect(judges[0].requests).toHaveLength(3);
});

test("a lone judge's verdict has no panel's fields", async () => {
  const verdict = await (await panelOf(['Y'])).score();
  expect(JSON.stringify(verdict)).not.toMatch(/votes|disagreement/);
  expect(verdict.reward).toBe(1);
});
