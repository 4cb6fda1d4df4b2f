import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli } from '../../helpers/cli.ts';
import { all, gymOf } from '../../helpers/gym.ts';
import { folder, mock, policy } from '../../helpers/harness.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';
const DATA = `data:image/png;base64,${PNG}`;
const REMOTE = 'http://127.0.0.1:9/dot.png';
const RUBRIC = { rubric: [{ question: 'Does it name the dot?' }] };

const reply = ({ text }) =>
  text.includes('EVALUATION') ? '[[YES]]' : text.includes('[[A=B]]') ? '[[A=B]]' : '\\boxed{B}';
const partsOf = ({ items }) =>
  items.flatMap(({ content }) => (typeof content === 'string' ? [{ text: content }] : content));
const imagesOf = (request) => partsOf(request).flatMap(({ image_url }) => image_url ?? []);

/** A folder of tasks with an image in it, and another beside it. */
async function project(tasks, options) {
  const endpoint = await mock(reply, options);
  const files = folder({ 'set/tasks.jsonl': tasks, 'set/pics/notes.png': 'no image' });
  for (const name of ['set/pics/dot.png', 'outside.png']) writeFileSync(files.path(name), Buffer.from(PNG, 'base64'));
  const run = (config, ...more) =>
    cli(['run', config, '-i', 'set/tasks.jsonl', '-o', 'out.jsonl', ...endpoint.flags, ...more], { cwd: files.path() });
  return { ...files, endpoint, run };
}

const asking = (...parts) => [{ role: 'user', content: [...parts, { type: 'text', text: 'What?' }] }];

test.each([
  ['a URL', { prompt: 'What?', image_url: REMOTE }, [REMOTE]],
  ['a path', { prompt: 'What?', Image: 'pics\\dot.png' }, [DATA]],
  ['base64', { prompt: 'What?', image: PNG }, [DATA]],
  [
    'a list, at marks',
    { prompt: 'Is <image> like <image>?', images: [REMOTE, { path: 'pics/dot.png', bytes: null }] },
    [REMOTE, DATA],
  ],
  ['an empty part', { messages: asking({ type: 'image' }), images: ['pics/dot.png'] }, [DATA]],
  [
    'parts with paths',
    {
      messages: asking(
        { type: 'image', image: 'pics/dot.png' },
        { type: 'image_url', image_url: { url: './pics/dot.png' } },
      ),
    },
    [DATA, DATA],
  ],
  ["a container's image, which is none", { prompt: 'What?', image: 'python:3.13' }, []],
])('%s reaches the policy and the judge', async (_form, task, images) => {
  const { run, endpoint } = await project([{ ...task, ...RUBRIC }], { api: 'chat' });
  expect([(await run('multichallenge')).code, ...endpoint.requests.map(imagesOf)]).toEqual([0, images, images]);
});

test("Parquet's bytes go to their mark, and to the judge", async () => {
  const endpoint = await mock(reply);
  const gym = await gymOf('equivalence_llm_judge', { values: policy(endpoint) });
  await all(gym.collect(new URL('fixtures/images.parquet', import.meta.url).pathname));
  expect(partsOf(endpoint.requests[0]).map((part) => part.text ?? part.image_url)).toEqual([
    'What is ',
    DATA,
    ' here?',
  ]);
  expect(imagesOf(endpoint.requests[1])).toEqual([DATA]);
});

test("it is in a prompt that a template or a question's options made", async () => {
  const { run, endpoint } = await project([
    { q: 'What?', photo: 'pics/dot.png', choices: ['A line', 'A dot'], answer: 'B' },
  ]);
  await run('mcqa', 'prompt_template="Look. {q}"', 'image_columns=[photo]');
  expect(partsOf(endpoint.requests[0]).map((part) => part.text ?? part.image_url)).toEqual([
    DATA,
    expect.stringMatching(/^Look. What\?\n\nA. A line/),
  ]);
});

test.each([
  ['judge_images=false', [[DATA], []]],
  ['multichallenge.resources_servers.multichallenge.protocol=original', [[DATA], []]],
  ['image_columns=[]', [[], []]],
])('%s keeps it back', async (override, images) => {
  const { run, endpoint } = await project([{ prompt: 'What?', image: DATA, axis: 'a', ...RUBRIC }]);
  await run('multichallenge', override);
  expect(endpoint.requests.map(imagesOf)).toEqual(images);
});

test('a row can name no file outside its folder, and no file that is no image', async () => {
  const { run, write, path, endpoint } = await project([]);
  symlinkSync(path('outside.png'), path('set/link.png'));
  const sources = [
    '../outside.png',
    path('outside.png'),
    `file://${path('outside.png')}`,
    'link.png',
    'pics/gone.png',
    'pics/notes.png',
  ];
  const own = {
    responses_create_params: {
      input: [{ role: 'user', content: [{ type: 'input_image', image_url: '../outside.png' }] }],
    },
  };
  const tasks = [
    own,
    ...sources.map((image) => ({ prompt: 'What?', image })),
    { prompt: '<image> <image>?', image: DATA },
  ];
  write(
    'set/tasks.jsonl',
    tasks.map((task) => ({ ...task, expected_answer: '1' })),
  );
  const { code, stderr } = await run('math');
  expect([code, endpoint.requests, stderr.match(/outside the folder|is not in|is not PNG|places for 2/g)]).toEqual([
    2,
    [],
    [...Array(5).fill('outside the folder'), 'is not in', 'is not PNG', 'places for 2'],
  ]);
});

test("a program's row can name no path, though its answer can be scored", async () => {
  const gym = await gymOf('math', { values: policy(await mock(reply)) });
  const row = { prompt: 'What?', image: 'docs/images/viewer.png', expected_answer: '1' };
  expect((await gym.episode(row)).errors[0].message).toContain('only a row of a file');
  expect((await gym.score(row, '1')).reward).toBe(1);
});

test.each([
  [{ prompt: 'What?', image: DATA }, 'image_columns=[]', [[], []]],
  [{ messages: asking({ type: 'image_url', image_url: DATA }) }, 'judge_images=false', [[DATA], []]],
])('a run from before images were sent is resumed as it began', async (task, former, images) => {
  const { run, endpoint, path, write } = await project([{ ...task, ...RUBRIC }]);
  await run('multichallenge', former);
  const { environments, ...manifest } = JSON.parse(readFileSync(path('out_manifest.json')));
  const key = former.split('=')[0];
  delete manifest.reward_config[key];
  write('out_manifest.json', JSON.stringify({ ...manifest, given: manifest.given.filter((each) => each !== key) }));
  for (const repeats of ['2', '3']) {
    const { code, stderr } = await run('multichallenge', '--resume', '--num-repeats', repeats);
    expect([code, stderr, endpoint.requests.slice(-2).map(imagesOf)]).toEqual([
      0,
      expect.stringContaining(key),
      images,
    ]);
  }
});
