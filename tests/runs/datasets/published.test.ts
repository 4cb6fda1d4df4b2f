/** Rows of our own, in the shapes that public sets and people's sheets have. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { cli } from '../../helpers/cli.ts';
import { all, gymOf } from '../../helpers/gym.ts';
import { agentBlock, folder, mock, policy, resourcesRef } from '../../helpers/harness.ts';

const promptOf = (row) => row.responses_create_params.input.at(-1).content;

/** A file's rollouts in order, under a policy and a judge that reply by the request's text. */
async function rolloutsOf(config, name, content, reply, overrides = []) {
  const endpoint = await mock(({ text }) => reply(text));
  const gym = await gymOf(config, { values: policy(endpoint), overrides });
  const rows = await all(gym.collect(folder({ [name]: content }).path(name)));
  return Object.assign(
    rows.toSorted((a, b) => a._ng_task_index - b._ng_task_index),
    { said: gym.said.join('\n') },
  );
}

async function validate(config, name, content, ...more) {
  return cli(['validate', config, '-i', name, ...more], { cwd: folder({ [name]: content }).path() });
}

describe('multiple choice', () => {
  const [FRUIT, GRAIN] = [
    ['Leek', 'Kale', 'Plum', 'Oat'],
    ['Oat', 'Kale', 'Plum', 'Leek'],
  ];
  const knows = (text) =>
    `\\boxed{${new RegExp(`^\\(?([A-J])[.)] ${/fruit/.test(text) ? 'Plum' : 'Oat'}$`, 'm').exec(text)[1]}}`;
  const both = (row) => [row('A fruit?', FRUIT, 2), row('A grain?', GRAIN, 0)];
  const sheet = (head, line, separator = ',') =>
    [...head, ...both(line).map((cells) => cells.join(separator))].join('\r\n');
  const letter = (at) => 'ABCD'[at];

  test.each([
    [
      'MMLU on the hub',
      't.jsonl',
      both((question, choices, answer) => ({ question, subject: 'food', choices, answer })),
    ],
    [
      'MMLU-Pro',
      't.jsonl',
      both((question, options, at) => ({ question, options, answer: letter(at), answer_index: at })),
    ],
    [
      'ARC on the hub',
      't.jsonl',
      both((question, text, at) => ({ question, choices: { text, label: [...'ABCD'] }, answerKey: letter(at) })),
    ],
    [
      'ARC as released, with numbers as labels',
      't.jsonl',
      both((stem, texts, at) => ({
        question: { stem, choices: texts.map((text, n) => ({ text, label: `${n + 1}` })) },
        answerKey: `${at + 1}`,
      })),
    ],
    [
      'BBH',
      't.json',
      JSON.stringify({
        canary: 'x',
        examples: both((question, texts, at) => ({
          input: `${question}\nOptions:\n${texts.map((text, n) => `(${letter(n)}) ${text}`).join('\n')}`,
          target: `(${letter(at)})`,
        })),
      }),
    ],
    [
      'options by letter',
      't.jsonl',
      both((question, [A, B, C, D], at) => ({ question, options: { A, B, C, D }, answer_idx: letter(at) })),
    ],
    [
      'lettered texts',
      't.jsonl',
      both((question, texts, at) => ({
        question,
        options: texts.map((text, n) => `${letter(n)})${text}`),
        correct: letter(at),
      })),
    ],
    ["MMLU's table", 't.csv', sheet([], (question, texts, at) => [question, ...texts, letter(at)])],
    [
      'that, with a title and semicolons',
      't.csv',
      sheet(['Food quiz;;;;;', ''], (question, texts, at) => [question, ...texts, letter(at).toLowerCase()], ';'),
    ],
    [
      'numbered columns',
      't.csv',
      sheet(['question,choice0,choice1,choice2,choice3,answer'], (question, texts, at) => [question, ...texts, at]),
    ],
    [
      'headings, and the gold as text',
      't.tsv',
      sheet(
        ['Question\tOption A\tOption B\tOption C\tOption D\tCorrect Answer'],
        (question, texts, at) => [question, ...texts, texts[at].toUpperCase()],
        '\t',
      ),
    ],
    [
      "NumPy's lists",
      't.csv',
      sheet(['question,choices,answer'], (question, texts, at) => [question, `['${texts.join("' '")}']`, at]),
    ],
  ])('%s', async (_shape, name, content) => {
    const rows = await rolloutsOf('mcqa', name, content, knows);
    expect(rows.map((row) => [row.expected_answer, row.reward])).toEqual([
      ['C', 1],
      ['A', 1],
    ]);
    expect(promptOf(rows[0])).toMatch(/^A fruit\?\n.*Leek\n.*Oat\n\nPut the letter of your answer in \\boxed\{\}\.$/s);
    expect(promptOf(rows[0]).match(/Plum/g)).toHaveLength(1);
  });

  test("GPQA's options are shuffled by the question and the seed, fairly", async () => {
    const tasks = Array.from({ length: 200 }, (_, at) => `Which fruit is no. ${at}?,Plum,Leek,Kale,Oat`);
    const csv = ['Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3', ...tasks].join(
      '\n',
    );
    const goldsOf = async (...overrides) => {
      const rows = await rolloutsOf('mcqa', 't.csv', csv, knows, overrides);
      expect(rows.map(({ reward }) => reward)).toEqual(Array(rows.length).fill(1));
      return rows.map((row) => row.expected_answer).join('');
    };
    const golds = await goldsOf();
    for (const each of 'ABCD') expect(Math.abs(golds.split(each).length - 51)).toBeLessThan(20);
    expect(await goldsOf('limit=20')).toBe(golds.slice(0, 20));
    expect(await goldsOf('limit=20', 'mcqa.resources_servers.mcqa.shuffle_seed=1')).not.toBe(golds.slice(0, 20));
  });

  test("BBH's questions of yes or no get letters", async () => {
    const tasks = [
      { input: 'Wet?\nOptions:\n- Yes\n- No', target: 'No' },
      { input: 'not False is', target: 'True' },
    ];
    const rows = await rolloutsOf('mcqa', 't.jsonl', tasks, (text) =>
      text.includes('Wet') ? '\\boxed{No}' : 'Answer: B',
    );
    expect(rows.map((row) => [row.options, row.reward])).toEqual([
      [[{ A: 'Yes' }, { B: 'No' }], 1],
      [[{ A: 'True' }, { B: 'False' }], 0],
    ]);
  });

  test('an index is settled by the whole file or asked about, and never misread', async () => {
    const gym = await gymOf('mcqa', { values: policy(await mock('')) });
    const golds = fc.array(fc.integer({ min: 0, max: 3 }), { minLength: 1, maxLength: 5 });
    const property = fc.asyncProperty(golds, fc.constantFrom(0, 1), async (places, base) => {
      const tasks = places.map((at, id) => ({ id, question: 'Which?', choices: FRUIT, answer: at + base }));
      const reading = all(gym.collect(tasks, { limit: 1 }));
      if (places.includes(base ? 3 : 0)) expect((await reading)[0].expected_answer).toBe(letter(places[0]));
      else await expect(reading).rejects.toThrow(/row 1: .*gold_is=index_from_0 or .*gold_is=index_from_1/);
    });
    await fc.assert(property, { seed: 18, numRuns: 40 });
  });

  test.each([
    ['an index', [{ question: 'A fruit?', choices: FRUIT, answer: 3 }], 1, 'C'],
    ['a number that is an option too', [{ question: '1 + 1?', choices: ['2', '0', '1'], answer: 2 }], 0, 'A'],
    ['two gold columns', [{ question: 'A fruit?', choices: FRUIT, answer: 'A', label: 'C' }], 1, 'C'],
  ])('%s that could be read two ways gives overrides that work', async (_doubt, tasks, which, gold) => {
    const { code, stderr } = await validate('mcqa', 't.jsonl', tasks);
    const override = stderr.match(/[\w.]+=\w+/g)[which];
    const [row] = await rolloutsOf('mcqa', 't.jsonl', tasks, () => '', [override]);
    expect([code, row.expected_answer]).toEqual([2, gold]);
  });

  test('a file that counts both ways is refused, with both lines', async () => {
    const tasks = [0, 4].map((answer) => ({ question: 'Which?', choices: FRUIT, answer }));
    expect((await validate('mcqa', 't.jsonl', tasks, '--skip-bad-rows')).stderr).toMatch(
      /t.jsonl:2: .*is 4.*t.jsonl:1: .*is 0/s,
    );
  });

  test("a row in the server's own shape keeps its prompt and its mode, and a template's prompt gets the options", async () => {
    const own = { question: 'A fruit?', options: [{ A: 'Leek' }, { B: 'Plum' }], expected_answer: 'B' };
    const kept = await rolloutsOf('mcqa', 't.jsonl', [own], () => 'Answer: B');
    expect([promptOf(kept[0]), kept[0].reward, kept.said]).toEqual([
      'A fruit?',
      0,
      expect.stringContaining('lacks its options'),
    ]);
    const overrides = [
      'prompt_template="Quiz: {q}"',
      'field_map.choices=alts',
      'mcqa.resources_servers.mcqa.grading_mode=lenient_answer_colon',
    ];
    const [row] = await rolloutsOf(
      'mcqa',
      't.jsonl',
      [{ q: 'A fruit?', alts: ['Leek', 'Plum'], answer: 'b' }],
      () => 'Answer: B',
      overrides,
    );
    expect([promptOf(row), row.reward]).toEqual([
      expect.stringMatching(/^Quiz: A fruit\?\n\nA. Leek\nB. Plum\n\n.*"Answer:"/),
      1,
    ]);
  });

  test('a prompt that letters shuffled options in its own order is a bad row', async () => {
    const tasks = Array.from({ length: 8 }, (_, at) => ({
      question: `No. ${at}\nA. Plum\nB. Leek`,
      correct_answer: 'Plum',
      incorrect_answers: ['Leek'],
    }));
    expect((await validate('mcqa', 't.jsonl', tasks)).stderr).toContain('other letters');
  });

  test('within a composite, the policy is shown the options', async () => {
    const config = {
      quiz: { resources_servers: { mcqa: {} } },
      sum: { resources_servers: { composite: { components: { right: { server: resourcesRef('quiz') } } } } },
      agent: agentBlock('sum'),
    };
    const tasks = [{ question: 'A fruit?', correct_answer: 'Plum', incorrect_answers: ['Leek', 'Kale'] }];
    expect((await rolloutsOf(config, 't.jsonl', tasks, knows))[0].reward).toBe(1);
  });

  test.each(['math', 'math_with_judge', 'equivalence_llm_judge'])(
    '%s refuses it, and points to mcqa',
    async (config) => {
      const tasks = [
        { question: 'A fruit?', choices: FRUIT, answer: 2 },
        { question: { stem: 'A fruit?', choices: [{ text: 'Plum', label: 'A' }] }, answerKey: 'A' },
        { Question: 'A fruit?', 'Correct Answer': 'Plum', 'Incorrect Answer 1': 'Leek' },
        { question: 'A fruit?', A: 'Leek', B: 'Plum', target: 'B' },
      ];
      expect((await validate(config, 't.jsonl', tasks)).stderr.match(/use mcqa/g)).toHaveLength(4);
    },
  );
});

describe('a prompt and a gold', () => {
  const ASKED = 'Half of 14?\n\nPut your final answer in \\boxed{}.';
  const verl = {
    prompt: [{ role: 'user', content: 'Half of 14?' }],
    reward_model: { style: 'rule', ground_truth: '7' },
  };

  test.each([
    ['math', 'GSM8K', { question: 'Half of 14?', answer: '14/2 = <<14/2=7>>7\n#### 7' }, 'Half of 14?'],
    ['math', 'MATH', { problem: 'Half of 14?', solution: 'It is $\\boxed{7}$.' }, 'Half of 14?'],
    ['math', 'AIME', { ID: '1-1', Problem: 'Half of 14?', Answer: '007' }, 'Half of 14?'],
    ['math', 'verl', verl, 'Half of 14?'],
    ['math', 'a list of one', { question: 'Half of 14?', solution: ['Halve it.'], final_answer: ['7'] }, ASKED],
    ['math', 'BBH', { input: 'Half of 14?', target: '7' }, ASKED],
    ['math_with_judge', 'GSM8K', { question: 'Half of 14?', answer: 'Halve it.\n#### 7' }, ASKED],
    ['math_with_judge', 'verl', verl, ASKED],
    ['math_with_judge', 'its own', { question: 'Half of 14?', expected_answer: '7', answer: '8' }, 'Half of 14?'],
    ['equivalence_llm_judge', 'BBH', { input: 'Half of 14?', target: '7' }, 'Half of 14?'],
  ])('%s takes %s', async (config, _shape, task, prompt) => {
    const judge = (text) => (/<reference>\n7\n/.test(text) ? '[[A=B]]' : '[[A!=B]]');
    const [row] = await rolloutsOf(config, 't.jsonl', [task], (text) =>
      text.includes('[[') ? judge(text) : '\\boxed{7}',
    );
    expect([promptOf(row), row.reward]).toEqual([prompt, 1]);
  });

  test.each([
    ['t.jsonl', [{ question: 'Roots?', final_answer: ['2', '3'] }], /any of them or all/],
    [
      't.jsonl',
      [{ question: 'Half?', final_answer: '7', target: '8' }],
      /field_map.ground_truth=final_answer.*=target/,
    ],
    ['t.csv', 'Half of 14,seven\nHalf of 6,three\n', /the file has no header; add one/],
    ['t.csv', 'Half of 14,seven\n', /t.csv:1 is taken for the header/],
    ['t.jsonl', [{ task: 'Half of 14?', answer: 7 }], /has the columns "task", "answer".*field_map.question=COLUMN/],
  ])('%s %j is refused with its cause', async (name, content, message) => {
    expect(await validate('math', name, content)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test('rows under any key are unwrapped, and a row that holds examples is not', async () => {
    const examples = [1, 2].map((target) => ({ input: `${target} * 1 =`, target }));
    const rowsIn = async (value) =>
      JSON.parse((await validate('math', 't.json', JSON.stringify(value), '--json')).stdout).rows;
    expect([
      await rowsIn({ made_by: 'us', quiz: examples }),
      await rowsIn({ question: '3 * 1 =', answer: 3, examples }),
    ]).toEqual([2, 1]);
  });

  test('one line says which columns were read', async () => {
    const { stderr } = await validate(
      'mcqa',
      't.csv',
      'Task,op1,op2,Key\nA fruit?,Leek,Plum,2\n',
      'field_map={question: Task, answer: Key}',
    );
    expect(stderr).toBe(
      't.csv: prompt from "Task"; options from "op1", "op2"; gold from "Key" (gold_is: index_from_1)\n',
    );
  });
});

describe('rubrics', () => {
  const cell = (value) => `"${JSON.stringify(value).replaceAll('"', '""')}"`;
  const items = [
    { criterion: 'Is kind', points: 10 },
    { criterion: 'Is long', points: -8 },
  ];
  const allMet = (text) => (text.includes('EVALUATION QUESTION') ? '[[YES]]' : 'Hello');

  test.each([
    [
      'HealthBench',
      't.jsonl',
      [{ prompt: [{ role: 'user', content: 'Hi' }], rubrics: items.map((item) => ({ ...item, tags: [] })) }],
    ],
    ['the heading Rubrics', 't.csv', `Prompt,Rubrics\nHi,${cell(items)}`],
    [
      'other names within',
      't.jsonl',
      [
        {
          prompt: 'Hi',
          criteria: items.map(({ criterion, points }) => ({ Criterion: criterion, Score: `${points}` })),
        },
      ],
    ],
    ['a line a criterion', 't.csv', 'ID,Question,Criterion,Points\nq1,Hi,Is kind,10\n Q1 ,hi ,Is long,-8\n'],
    ['merged cells', 't.csv', 'id;prompt;rubric;weight\n1;Hi;Is kind;10\n;;Is long;-8\n'],
    ['no ids', 't.csv', 'prompt,question,points\nHi,Is kind,10\nHi,Is long,-8\n'],
  ])('%s', async (_shape, name, content) => {
    const rows = await rolloutsOf('multichallenge', name, content, allMet);
    expect(rows.map((row) => [promptOf(row), row.num_total, row.reward])).toEqual([['Hi', 2, 0.2]]);
  });

  test("a task's lines may lie apart, and a cell may hold a list of plain statements", async () => {
    const csv = 'id,prompt,criteria\n1,Hi,Is kind\n2,Bye,"- Is brief\n- Is warm"\n1,Hi,Is clear\n';
    const rows = await rolloutsOf('multichallenge', 't.csv', csv, (text) =>
      /QUESTION:\n.*Is warm/.test(text) ? '[[NO]]' : allMet(text),
    );
    expect(rows.map((row) => [row.num_total, row.reward])).toEqual([
      [2, 1],
      [2, 0.5],
    ]);
  });

  test.each([
    [
      'id,prompt,criterion\n1,Hi,Is kind\n1,Hello there,Is long\n',
      /t.csv:2: in t.csv:3, the id is the same, and the prompt is not/,
    ],
    ['id,prompt,criterion,points\n1,Hi,Is kind,10\n1,Hi,Is long,\n', /has no points/],
    ['prompt,rubric\nHi,Is rude (-8 points)\n', /points within its words/],
    ['prompt,rubric\nHi,"Is kind\nand clear"\n', /one criterion or many/],
    ['id,prompt,criterion\n1,Hi,Is kind\n1,Hi\n', /t.csv:3: the row has 2 cell/],
  ])('%j is refused with its cause', async (csv, message) => {
    expect(await validate('multichallenge', 't.csv', csv)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  });
});

test('validate --show prints the very requests of a run, and calls nothing', async () => {
  const endpoint = await mock(({ text }) =>
    text.includes('EVALUATION') ? '[[YES]]' : "\\boxed{\\text{the policy's answer}}",
  );
  const cwd = folder({
    't.csv': 'system,prompt,criterion\nBe brief,Hi \x1b[2J,Is kind\nBe brief,Bye,Is warm\n',
  }).path();
  const args = ['multichallenge', '-i', 't.csv', ...endpoint.flags];
  const { shown } = JSON.parse((await cli(['validate', ...args, '--show', '1', '--json'], { cwd })).stdout);
  const { stdout } = await cli(['validate', ...args, '--show'], { cwd });
  expect(endpoint.requests).toEqual([]);
  expect(stdout).toMatch(
    /To the policy.*\[system\]\nBe brief\n\[user\]\nHi \\u001b\[2J\n--- To the judge.*Is kind.*=== t.csv:3/s,
  );
  await cli(['run', ...args, '--limit', '1'], { cwd });
  expect(
    shown.flatMap(({ requests }) =>
      requests.map(({ request }) => request.input.map(({ content }) => content).join('\n')),
    ),
  ).toEqual(endpoint.requests.map(({ text }) => text));
});
