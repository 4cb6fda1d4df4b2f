// Where the rule-based verifiers differ from NeMo Gym's. tests/peers/native-servers.test.ts holds them to the rest.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { servedIn } from '../../resources_servers/single_step_tool_use_with_argument_comparison/compare.ts';
import { similarity } from '../../src/toolkit.ts';
import { calling, serverOf } from './scorer.ts';

const SEEDED = { seed: 17 };

describe('single_step_tool_use_with_argument_comparison', () => {
  const pivot = (keys = {}) =>
    serverOf('single_step_tool_use_with_argument_comparison', {
      tool_call_comparator_config: { word_count_similarity_threshold: 0.1, ...keys },
    });
  const expecting = (args) => ({ expected_action: { type: 'function_call', name: 'f', arguments: args } });

  test.each([
    ['{"n": 1.0}', '{"n": 1}', {}, 1],
    ['{"n": 1}', '{"n": true}', {}, 0],
    ['{"n": 9007199254740993}', '{"n": 9007199254740992}', {}, 0],
    ['{"n": 1}', '{"n": 1e999}', {}, 0],
    ['{"s": "cat a.py"}', '{"s": "rm -rf"}', { word_count_similarity_threshold: 0 }, 0],
    ['{"s": "cat a.py"}', '{"s": "cat b.py"}', { word_count_similarity_threshold: 0 }, 1],
    ['{"s": "cat a.py"}', '{"s": "cat a.py"}', { word_count_similarity_threshold: 0.9 }, 1],
    ['{"constructor": 1}', '{"other": 1}', {}, 0],
  ])('for %s, %s under %j earns %d', async (wanted, given, keys, reward) => {
    expect((await (await pivot(keys)).score(expecting(wanted), calling(['f', given]))).reward).toBe(reward);
  });

  test('guessing pays only under allow_superset, and silence is no message', async () => {
    const guesses = calling(['f', { n: 2 }], ['f', { n: 1 }]);
    const [strict, lax] = [await pivot(), await pivot({ allow_superset: true })];
    expect([
      (await strict.score(expecting('{"n": 1}'), guesses)).reward,
      (await lax.score(expecting('{"n": 1}'), guesses)).reward,
    ]).toEqual([0, 1]);
    const row = { expected_action: { type: 'message', content: 'Hi' } };
    expect([(await strict.score(row, ' ')).reward, (await strict.score(row, 'Hello')).reward]).toEqual([0, 1]);
    expect(() => strict.prepare(expecting('{n'))).toThrow('are not JSON');
    expect(() => strict.prepare({ expected_action: { type: 'function_call_batch' } })).toThrow('names no call');
  });

  test('the matching is as large as any', () => {
    const largest = ([first, ...rest], taken = []) =>
      first
        ? Math.max(
            largest(rest, taken),
            ...first.map((fit, at) => (fit && !taken.includes(at) ? 1 + largest(rest, [...taken, at]) : 0)),
          )
        : 0;
    const tables = fc.array(fc.array(fc.boolean(), { minLength: 4, maxLength: 4 }), { maxLength: 5 });
    fc.assert(
      fc.property(tables, (fits) => servedIn(fits).size === largest(fits)),
      SEEDED,
    );
  });
});

describe('calendar', () => {
  const wanted = { duration: 30, min_time: '09:00', max_time: '17:00', constraint: 'at 12pm' };
  const event = '{"event_id": 0, "name": "Lunch [team]", "start_time": "12:00", "duration": 30}';

  test.each([
    [{ 0: wanted }, `[${event}]`, 1],
    [{ 0: wanted }, `[${event.replace('12:00', '12:15')}]`, 0],
    [{ 0: wanted }, `[${`${event},`.repeat(5000)}`, 0],
    [{ 0: wanted }, `[${Array(5000).fill(event)}]`, 1],
    [{}, 'Your day is free: []', 1],
    [{}, 'Anything at all.', 0],
    [{}, `[] [${event}]`, 0],
  ])('case %#', async (exp_cal_state, answer, reward) => {
    expect((await (await serverOf('calendar')).score({ exp_cal_state }, answer)).reward).toBe(reward);
  });

  test.each(['around 2pm', 'before lunch', 'between 2pm', 'at 1pm and 2pm'])(
    'the constraint %j is a bad row',
    async (constraint) => {
      const { prepare } = await serverOf('calendar');
      expect(() => prepare({ exp_cal_state: { 4: { ...wanted, constraint } } })).toThrow(
        'exp_cal_state.4 has a time or a constraint',
      );
    },
  );
});

test('format_verification reads no thinking, pays no silence, and refuses a verifier that checks nothing', async () => {
  const { score, prepare } = await serverOf('format_verification');
  const rewardOf = async (verifier, answer) => (await score({ verifier }, answer)).reward;
  const indented = { type: 'regex', verify_regex: ['^  - '] };
  expect([await rewardOf(indented, '  - a'), await rewardOf(indented, '<think>\n  - a</think>a')]).toEqual([1, 0]);
  const uncited = { type: 'string_match', expected_markers: [], patterns: ['\\[\\d\\]'] };
  expect([await rewardOf(uncited, 'None.'), await rewardOf(uncited, '')]).toEqual([1, 0]);
  expect(() => prepare({ verifier: { type: 'string_match' } })).toThrow('nothing to look for');
  expect(() => prepare({ verifier: { type: 'regex', verify_regex: ['('] } })).toThrow('verifier.verify_regex');
});

test('similarity runs from 0 to 1, and counts the longest block first', () => {
  expect([
    similarity('abcd', 'bcde'),
    similarity('tide', 'diet'),
    similarity('diet', 'tide'),
    similarity('🙂a', '🙃a'),
  ]).toEqual([0.75, 0.25, 0.5, 0.5]);
  const text = fc.string({ unit: fc.constantFrom('a', 'b', 'c', '🙂'), maxLength: 300, size: 'max' });
  fc.assert(
    fc.property(
      text,
      text,
      (a, b) => similarity(a, a) === 1 && similarity(a, b) >= 0 && similarity(a, b) < 1 === (a !== b),
    ),
    SEEDED,
  );
});

test('terminus_judge pays nothing for a claim to be done, nor for a bad gold', async () => {
  const { score, prepare } = await serverOf('terminus_judge', {
    enable_llm_judge: false,
    enable_string_similarity: true,
  });
  const batch = (task_complete) =>
    JSON.stringify({ analysis: '', plan: '', commands: [{ keystrokes: 'ls\n' }], task_complete });
  const row = { expected_answer: batch(undefined), metadata: { harness: 'terminus_2' } };
  expect([(await score(row, batch(false))).reward, await score(row, batch(true))]).toMatchObject([
    1,
    { reward: 0, failure_reason: 'task_complete_check_failed' },
  ]);
  expect(() => prepare({ ...row, metadata: { harness: 'terminus_1' } })).toThrow('is not a reply of terminus_1');
});

test('nvarc scores grids with no sandbox, and refuses a gold that is none', async () => {
  const { score, prepare } = await serverOf('nvarc', { sandbox: { provider: 'remote', url: 'http://127.0.0.1:9' } });
  const row = {
    expected_output: [
      [1, 2],
      [3, 4],
    ],
  };
  expect([(await score(row, 'So \\boxed{1 2\n3 4}')).reward, (await score(row, '1 2 3 4')).reward]).toEqual([1, 0]);
  await expect(score({ ...row, test_input: [[1]], agent_mode: 'inductive' }, 'def transform(g): pass')).rejects.toThrow(
    'cannot start',
  );
  expect(() => prepare({ expected_output: [] })).toThrow('expected_output is not a grid');
});
