import { appendFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { request } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { labelFor, readLabels } from '../../../src/analysis/labels.ts';
import { reportOn } from '../../../src/analysis/report.ts';
import { Run } from '../../../src/analysis/run.ts';
import { startViewer } from '../../../src/analysis/viewer/server.ts';
import { metricsPath } from '../../../src/trainers/trackers/trackers.ts';
import { cli } from '../../helpers/cli.ts';
import { folder, post, startNg } from '../../helpers/harness.ts';
import { failure, line, rollout } from './rows.ts';

const eventually = (read) => expect.poll(read, { timeout: 20_000 });

/** A viewer of a folder, once it has read every run. */
async function viewing(content) {
  const files = folder(content);
  const { url, close } = await startViewer([files.path()], 0);
  onTestFinished(close);
  const get = async (path) => (await fetch(`${url}/api${path}`)).json();
  await eventually(async () => (await get('/runs')).every(({ read }) => read === 1)).toBe(true);
  const ids = Object.fromEntries((await get('/runs')).map(({ name, id }) => [name, id]));
  const a = (path = '') => get(`/runs/${ids.a}${path}`);
  const keys = async (query = '') => (await a(`/rollouts?${query}`)).rows.map(({ key }) => key);
  return { files, url, get, ids, a, keys };
}

const MIXED = {
  'a.jsonl': [rollout(0, 0, 1), rollout(0, 1, 0), rollout(1, 0, 0.5), rollout(2, 0, 0, 'x', { mask_sample: true })],
  'a_failures.jsonl': [failure(0, 1), failure(1, 1, 'provider_timeout'), failure(1, 1)],
};

describe('a run', () => {
  test('has the figures of ng report', async () => {
    const { files, a } = await viewing(MIXED);
    const { cost, notices, by_agent, ...report } = await reportOn(await Run.open(files.path('a.jsonl')));
    expect((await a()).figures).toEqual(report);
    expect(report).toMatchObject({ rollouts: 3, failures: 2, mean_reward: 0.5 });
  });

  test("shows each interval as ng report's text does, within 0 to 1 only where its own rewards are", async () => {
    const traces = (...rewards) => rewards.map((reward, at) => ({ agent: { name: `seat${at}` }, reward }));
    const rows = [0, 1, 1].map((reward, task) =>
      rollout(task, 0, reward, 'x', {
        axis: 'all',
        traces: traces(reward, 5 + reward),
        reward_components: { share: reward / 2, penalty: -reward },
      }),
    );
    const { files, a } = await viewing({ 'a.jsonl': rows });
    const { run, figures } = await a();
    const groups = [figures.by_axis, figures.by_seat, figures.reward_components].flatMap(Object.values);
    const shown = [run, ...groups].map(({ ci95 }) => ci95.map((end) => end.toFixed(3)).join(' to '));
    const whole = '0.000 to 1.000';
    expect(shown).toEqual([whole, whole, whole, '4.232 to 7.101', '-2.101 to 0.768', whole]);
    const printed = (await cli(['report', files.path('a.jsonl')])).stdout.match(/(?<=interval )\S+ to \S+/g);
    // The text's headline is by seat.
    expect(printed).toEqual([...shown.slice(2, 4), ...shown.slice(1)]);
  });

  test('never counts a failure as a zero', async () => {
    const { a, keys } = await viewing(MIXED);
    expect((await a()).run.histogram[0]).toEqual({ low: 0, high: 0, count: 1 });
    expect(await keys('max=0')).toEqual(['0:1']);
    expect(await keys('sort=reward')).toEqual(['0:1', '1:0', '0:0', '2:0', '1:1']);
    expect(await keys('sort=-reward')).toEqual(['0:0', '1:0', '0:1', '2:0', '1:1']);
    expect(await keys('status=failed&kind=judge_failed')).toEqual(['1:1']);
    expect(await a('/rollouts/2:0')).toMatchObject({ reward: null, failure: { kind: 'masked' } });
  });

  test('is paged, and each column of its histogram picks exactly its rollouts', async () => {
    const { a, keys } = await viewing({ 'a.jsonl': Array.from({ length: 120 }, (_, n) => rollout(n, 0, n / 7 - 3)) });
    expect(await a('/rollouts?page=99')).toMatchObject({ page: 3, pages: 3, matches: 120 });
    expect(await a('/rollouts?page=1&row=50:0')).toMatchObject({ page: 2 });
    expect((await keys('axis=odd&page=2'))[0]).toBe('101:0');
    expect(await a('/rollouts/3:0?axis=odd')).toMatchObject({ previous: '1:0', next: '5:0' });
    const { histogram } = (await a()).run;
    expect(histogram).toHaveLength(16);
    for (const { low, high, count } of histogram) expect(await keys(`min=${low}&max=${high}`)).toHaveLength(count);
  });

  test('is searched in its text, however that was escaped, and not in its keys', async () => {
    const escaped = line(rollout(1, 0, 1, 'Un CAFÉ (noir)')).replace('É', '\\u00c9');
    const { keys } = await viewing({ 'a.jsonl': line(rollout(0, 0, 1, `${'x'.repeat(9999)} say "a\\b"`)) + escaped });
    const search = (q) => eventually(() => keys(String(new URLSearchParams({ q }))));
    await search('café (').toEqual(['1:0']);
    await search('"A\\b"').toEqual(['0:0']);
    await search('because').toEqual(['0:0', '1:0']);
    await search('rubric_evaluations').toEqual([]);
  });

  test('is followed through a torn line, a retried failure and a new start', async () => {
    const second = line(rollout(1, 0, 0));
    const { files, a, keys } = await viewing({
      'a.jsonl': `${line(rollout(0, 0, 1))}not json\n${second.slice(0, 40)}`,
      'a_failures.jsonl': [failure(1, 0)],
    });
    const run = () => eventually(async () => (await a()).run);
    const damaged = expect.stringContaining('a.jsonl:2 is no JSON object');
    await run().toMatchObject({
      rollouts: 1,
      failures: 1,
      notices: [expect.stringContaining(':3 is cut short'), damaged],
    });
    appendFileSync(files.path('a.jsonl'), second.slice(40, -1));
    await run().toMatchObject({ rollouts: 2, failures: 0, notices: [damaged] });
    appendFileSync(files.path('a.jsonl'), `\n${line(rollout(2, 0, 1))}{"cut`);
    await run().toMatchObject({ rollouts: 3, notices: [expect.stringContaining(':5 is cut short'), damaged] });

    files.write(
      'a.jsonl',
      [5, 6, 7, 8, 9].map((task) => rollout(task, 0, 1)),
    );
    await eventually(keys).toEqual(['5:0', '6:0', '7:0', '8:0', '9:0', '1:0']);
    files.write('a.jsonl', files.text('a.jsonl').replace('"reward":1', '"reward":0'));
    await run().toMatchObject({ mean_reward: 0.8 });
    rmSync(files.path('a.jsonl'));
    await eventually(async () => (await a()).error?.message).toContain('does not exist');
  });

  test('shows rows of any shape', async () => {
    const odd = [5, 'text', null, [null, 7], {}, [{ text: 5 }], [{ text: {} }]];
    const rows = odd.flatMap((value) => [
      { reward: 1, response: value, responses_create_params: value, traces: value, rubric_evaluations: value },
      {
        reward: 1,
        response: { output: [{ role: 'assistant', content: value }] },
        messages: [{ role: 'user', content: value }],
      },
      {
        reward: 1,
        traces: [{ turns: [{ info: value, action: value }], groups: value, errors: value }, { agent: value }],
      },
    ]);
    const { a, keys } = await viewing({ 'a.jsonl': rows });
    const all = await keys();
    expect(all).toHaveLength(rows.length);
    for (const key of all) expect((await a(`/rollouts/${encodeURIComponent(key)}`)).transcripts).not.toHaveLength(0);
  });

  test('keeps both of two rows with the same indexes', async () => {
    const { a, keys } = await viewing({ 'a.jsonl': [rollout(0, 0, 1, 'first'), rollout(0, 0, 0, 'second')] });
    expect((await a(`/rollouts/${(await keys())[1]}`)).answer).toBe('second');
    expect((await a()).run.notices).toEqual([expect.stringContaining('an earlier row')]);
  });
});

test('a label is saved, shown, withdrawn, and refused where it could not count', async () => {
  const { files, url, ids, a } = await viewing(MIXED);
  const { answer_hash } = await a('/rollouts/0:1');
  const save = async (key, body) =>
    (
      await post(
        `${url}/api/runs/${ids.a}/rollouts/${key}/labels`,
        { item: 0, label: 'YES', answer_hash, ...body },
        { 'content-type': 'application/json' },
      )
    ).status;
  expect(await save('0:1')).toBe(200);
  expect((await a('/rollouts/0:1')).labels).toEqual({ 0: 'YES' });
  expect((await a('/rollouts/0:0')).labels).toEqual({});
  const refused = [
    await save('0:0'),
    await save('2:0'),
    await save('0:1', { item: 1 }),
    await save('0:1', { label: 1 }),
  ];
  expect(refused).toEqual([409, 400, 400, 400]);
  expect(await readLabels(files.path('a_labels.jsonl'))).toMatchObject([{ _ng_rollout_index: 1, question: 'Good?' }]);
  await save('0:1', { label: null });
  expect((await a('/rollouts/0:1')).labels).toEqual({});
});

test('two runs are compared, and again when one changes', async () => {
  const { files, get, ids } = await viewing({
    'a.jsonl': [rollout(0, 0, 0), rollout(1, 0, 1)],
    'b.jsonl': [rollout(1, 0, 1), rollout(0, 0, 1)],
    'c.jsonl': [rollout(7, 0, 1)],
  });
  const compared = (other) => eventually(() => get(`/compare/${ids.a}/${other}`));
  await compared(ids.b).toMatchObject({ difference: 0.5, improved: 1, regressed: 0 });
  appendFileSync(files.path('b.jsonl'), line(rollout(1, 1, 0)));
  await compared(ids.b).toMatchObject({ difference: 0.25, regressed: 1 });
  await compared(ids.c).toEqual({ error: { message: expect.stringContaining('no scored task in common') } });
});

test('a folder gives its runs, later ones too, and nothing else', async () => {
  const outside = folder({ 'secret.jsonl': [rollout(0, 0, 1)] });
  const { files, url, get } = await viewing({
    ...MIXED,
    'tasks.jsonl': [{ prompt: 'no run' }],
    'a_labels.jsonl': [{}],
  });
  symlinkSync(outside.path('secret.jsonl'), files.path('link.jsonl'));
  mkdirSync(files.path('old'));
  writeFileSync(files.path('old/b.jsonl.gz'), gzipSync(line(rollout(0, 0, 1))));
  await eventually(async () => Object.fromEntries((await get('/runs')).map((run) => [run.name, run.rollouts]))).toEqual(
    { a: 3, 'old/b': 1 },
  );
  for (const path of [
    `/api/runs/${encodeURIComponent(outside.path('secret.jsonl'))}`,
    '/a.jsonl',
    '/..%2f..%2fpackage.json',
  ]) {
    expect((await fetch(url + path)).status).toBe(404);
  }
});

test('the page is served under a strict policy, and not to other sites', async () => {
  vi.stubEnv('NG_AUTH_TOKEN', 'meant for other servers');
  onTestFinished(() => vi.unstubAllEnvs());
  const { url } = await viewing(MIXED);
  const page = await fetch(url);
  expect(page.status).toBe(200);
  expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
  for (const headers of [{ host: 'other.test' }, { origin: 'http://other.test' }]) {
    expect((await request(`${url}/api/runs`, { headers })).statusCode).toBe(403);
  }
});

test('ng view takes a glob of all the files of a run, and says where it is', async () => {
  const files = folder(MIXED);
  const viewer = startNg(['view', 'a.jsonl', 'a_failures.jsonl', '--port', '0', '--json'], { cwd: files.path() });
  const ready = await viewer.ready();
  expect(ready).toEqual({ event: 'ready', url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/) });
  expect(await (await fetch(`${ready.url}/api/runs`)).json()).toMatchObject([{ name: 'a' }]);
  const busy = await cli(['view', files.path(), '--port', new URL(ready.url).port]);
  expect(busy).toMatchObject({ code: 2, stderr: expect.stringContaining('choose another with --port') });
  viewer.child.kill('SIGINT');
  expect((await viewer.done).code).toBe(130);
});

test('a path that is no run is refused', async () => {
  const files = folder({ 'tasks.jsonl': [{ prompt: 'no run' }] });
  await expect(startViewer([files.path('gone.jsonl')], 0)).rejects.toThrow('gone.jsonl does not exist');
  await expect(startViewer([files.path('tasks.jsonl')], 0)).rejects.toThrow('has no row with a "reward"');
});

test("every file of a results folder may be named, a trainer's metrics among them", async () => {
  const files = folder(MIXED);
  const metrics = metricsPath(files.path(), 'atropos-serve-math');
  writeFileSync(metrics, line({ step: 1, metrics: {} }));
  const { runs, close } = await startViewer([...Object.keys(MIXED).map((name) => files.path(name)), metrics], 0);
  onTestFinished(close);
  expect(runs).toBe(1);
});

test('a search passes over ids, roles and copies of the prompt, and over where a line was broken', async () => {
  const call = { type: 'function_call', id: 'fc_42', call_id: 'call_42', name: 'look', arguments: '{}' };
  const hidden = { response: { id: 'resp_42', output: [call] }, _ng_task_hash: 'a42', context: '[USER]: hello' };
  const { keys } = await viewing({
    'a.jsonl': [
      rollout(0, 0, 1, '', hidden),
      rollout(1, 0, 1, 'It is 42,\n\n  says the user.'),
      rollout(2, 0, 1, 'x', { expected_answer: 42, messages: [{ role: 'user', content: 'hi' }] }),
    ],
  });
  for (const [q, found] of Object.entries({ 42: ['1:0', '2:0'], user: ['1:0'], '42, says': ['1:0'], look: ['0:0'] }))
    await eventually(() => keys(String(new URLSearchParams({ q })))).toEqual(found);
});

test('identical rollouts keep their own labels, and a label with only an answer hash is shown and withdrawn', async () => {
  const rows = [rollout(0, 0, 1, 'same'), rollout(0, 0, 0, 'same')];
  const { rollout_hash, ...stored } = labelFor({ row: rows[0], task: '0', repeat: 0 }, 0, 'YES');
  const { files, url, ids, a, keys } = await viewing({ 'a.jsonl': rows, 'a_labels.jsonl': [stored] });
  const marks = async () => (await a('/rollouts')).rows.map(({ mark }) => mark);
  const save = (key, label) =>
    post(
      `${url}/api/runs/${ids.a}/rollouts/${key}/labels`,
      { ...stored, rollout_hash, label },
      { 'content-type': 'application/json' },
    );
  const [first, second] = await keys();
  expect(await marks()).toEqual(['right', null]);
  await save(second, 'YES');
  expect(await marks()).toEqual(['right', 'wrong']);
  const calibrated = JSON.parse((await cli(['calibrate', files.path('a.jsonl'), '--json'])).stdout);
  expect(calibrated).toMatchObject({ items: 2, agreement: 0.5 });
  await save(first, null);
  expect(await marks()).toEqual([null, 'wrong']);
});

test("the first failure is read in each code environment's form", async () => {
  const unit_tests = { inputs: ['1', '2'], outputs: ['1', '4'] };
  const metadata = { error_message: 'Wrong Answer', error: 'differs', inputs: '2', expected: '4', output: '2' };
  const { a } = await viewing({
    'a.jsonl': [
      rollout(0, 0, 0, 'x', {
        extracted_model_code: 'f',
        verifier_metadata: { unit_tests },
        result: [true, -2],
        metadata,
      }),
      rollout(1, 0, 0, 'x', { extracted_model_code: 'g', metadata: { failed_test: { index: 3, status: 'timeout' } } }),
    ],
  });
  const { tests, failure } = (await a('/rollouts/0:0')).program;
  expect(failure).toMatchObject({ index: 1, parts: [...tests[1], ['output', '2']] });
  expect((await a('/rollouts/1:0')).program).toMatchObject({ code: 'g', failure: { index: 3, status: 'timeout' } });
});
