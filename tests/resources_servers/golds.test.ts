import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { readRecords } from '../../src/runs/datasets/read.ts';
import { log } from '../../src/support/log.ts';
import { folder } from '../helpers/harness.ts';
import { saying, serverOf } from './scorer.ts';

const r = String.raw;
const MATH_SERVERS = [
  ['math', {}],
  ['math_with_judge', { should_use_judge: false }],
];

async function rowsOf(name, text) {
  const rows = [];
  for await (const { record } of readRecords(folder({ [name]: text }).path(name))) rows.push(record);
  return rows;
}

describe.each(MATH_SERVERS)('a gold of %s', (name, keys) => {
  it.each([
    ['Half of 48 is 48/2 = <<48/2=24>>24 clips.\n#### 24', '24', '48'],
    ['She owes 2 * 600 dollars.\n#### 1,200\n', '1200', '600'],
    [r`We have $2x = 14$, so $x = \boxed{7}$. Indeed $2 \cdot 7 = 14$.`, '7', '14'],
    [r`The roots are $\boxed{2}$ and $\boxed{3}$.`, '3, 2', '3'],
    ['We add 3 and 4. The answer is 7.', '7', '4'],
    ['12 (ft)', '12', r`12 \text{ m}`],
    ['no real solutions', r`\text{no real solutions}`, '0'],
    [r`\text{None}`, r`\text{none}`, '0'],
  ])('%j is met by %s, and not by %s', async (expected_answer, right, wrong) => {
    const { score } = await serverOf(name, keys);
    const reward = async (text) => (await score({ expected_answer }, r`\boxed{${text}}`)).reward;
    expect([await reward(right), await reward(wrong)]).toEqual([1, 0]);
  });

  it.each([
    ...['n/a', 'N/A', 'NaN', 'None', '#DIV/0!', '#N/A', '#WERT!', '#NAME?', '#####'].map((gold) => [
      gold,
      'missing value',
    ]),
    ['Work it out.\n#### N/A', 'missing value'],
    ['2-Jan', 'a date'],
    ['The proof is left to the reader', 'prose that marks no answer'],
    ['She has 3 apples. She buys 4 more, and has 7.', 'prose that marks no answer'],
    [r`So it is $\boxed{}$.`, 'is empty'],
    [r`5 </think> 6`, 'the gold answer'],
  ])('%j is a bad row', async (expected_answer, cause) => {
    const { prepare } = await serverOf(name, keys);
    expect(() => prepare({ expected_answer })).toThrow(cause);
  });

  it('in a sheet with semicolons needs decimal_mark where the two marks differ', async () => {
    const rows = await rowsOf('de.csv', 'question;expected_answer\nHalb?;2,5\nViel?;1.200\nGanz?;7\nKlein?;0.125\n');
    const unset = await serverOf(name, keys);
    expect(() => unset.prepare(rows[0])).toThrow(/decimal commas and mean 2\.5; .*decimal_mark: comma/);
    expect(() => unset.prepare(rows[1])).toThrow(/decimal commas and mean 1200/);
    const rewards = async ({ score }, ...answers) =>
      Promise.all(answers.map(async ([at, text]) => (await score(rows[at], r`\boxed{${text}}`)).reward));
    expect(await rewards(unset, [2, '7'], [3, '1/8'])).toEqual([1, 1]);
    const comma = await serverOf(name, { ...keys, decimal_mark: 'comma' });
    expect(await rewards(comma, [0, '5/2'], [0, '2,5'], [1, '1200'], [1, '1.2'])).toEqual([1, 1, 1, 0]);
    const point = await serverOf(name, { ...keys, decimal_mark: 'point' });
    expect(await rewards(point, [0, '5, 2'], [1, '1200'], [1, '1.2'])).toEqual([1, 0, 1]);
  });
});

it("math reads GSM8K's and MATH's own columns, but not an option's index", async () => {
  const { score, prepare } = await serverOf('math');
  expect((await score({ question: 'Half of 48?', answer: '48/2 = 24\n#### 24' }, 'It is 24.')).reward).toBe(1);
  expect((await score({ problem: 'Half of 48?', solution: r`It is $\boxed{24}$.` }, 'It is 24.')).reward).toBe(1);
  expect((await score({ question: 'Half of 48?', answer: 5, ground_truth: 24 }, 'It is 5.')).reward).toBe(0);
  expect(() => prepare({ question: 'Half of 48?', answer: 5, ground_truth: null })).toThrow('is missing');
  expect(() => prepare({ question: 'A fruit?', choices: ['Leek', 'Plum'], answer: 1 })).toThrow('use mcqa');
});

it("math_with_judge shows its judge a solution's answer, and lets it have prose but no missing value", async () => {
  const { score, prepare, requests } = await serverOf('math_with_judge', {}, { judge: saying('[[A!=B]]') });
  await score({ question: 'Half?', expected_answer: 'Halve it.\n#### 24' }, r`\boxed{7}`);
  expect(requests[0].text).toContain('<answer_a>\n24\n');
  expect(() => prepare({ question: 'Which?', expected_answer: 'Every number that is even or is prime' })).not.toThrow();
  expect(() => prepare({ question: 'Which?', expected_answer: '#REF!' })).toThrow('missing value');
});

describe('a row that no reply could win', () => {
  const judge = saying('[[A=B]]');
  const schema = (properties, rest = {}) => ({ schema_str: { type: 'object', properties, ...rest } });
  const told = (...pairs) => ({
    instruction_id_list: pairs.map(([id]) => id),
    kwargs: pairs.map(([, own]) => own ?? {}),
  });
  const words = (relation, num_words) => ['length_constraints:number_words', { relation, num_words }];
  const digits = { components: { a: { exact_match: { extract: r`#### (\d+)` } } } };
  const patterned = (expected_answer) => ({ expected_answer, template_metadata: { output_regex: r`Answer: ([A-D])` } });
  const tools = { responses_create_params: { input: 'Go', tools: [{ type: 'function', name: 'save' }] } };

  it.each([
    ['mcqa', {}, patterned('E'), 'cannot capture the gold E', patterned('D')],
    ['composite', digits, { expected_answer: '-5' }, 'cannot capture', { expected_answer: ['-5', '5'] }],
    ['composite', digits, { expected_answer: '#N/A' }, 'missing value', { expected_answer: 1200 }],
    [
      'equivalence_llm_judge',
      { max_answer_chars: 4 },
      { expected_answer: 'Ottawa' },
      'longer than',
      { expected_answer: 'Oslo' },
    ],
    ['equivalence_llm_judge', {}, { expected_answer: 'nan' }, 'missing value', { expected_answer: '"NaN"' }],
    [
      'structured_outputs',
      {},
      schema({ n: { type: 'integer', enum: ['1'] } }),
      '/n lists no value',
      schema({ n: { enum: ['1'] } }),
    ],
    [
      'structured_outputs',
      {},
      schema({ n: { type: 'number', minimum: 2, maximum: 1 } }),
      'minimum above',
      schema({ n: { type: 'number', minimum: 1, maximum: 1 } }),
    ],
    [
      'structured_outputs',
      {},
      schema({ next: { $ref: '#' } }),
      'without end; set strict_schema: false',
      schema({ next: { type: 'array', items: { $ref: '#' } } }),
    ],
    [
      'structured_outputs',
      {},
      schema({ a: {} }, { allOf: [{ required: ['b'] }] }),
      'requires "b", and forbids it',
      schema({ a: {} }, { allOf: [{ required: ['a'] }] }),
    ],
    [
      'structured_outputs',
      {},
      { ...schema({ a: {}, b: {} }), schema_type: 'xml' },
      'one root element',
      { ...schema({ a: {} }), schema_type: 'xml' },
    ],
    [
      'structured_outputs',
      {},
      { schema_str: { type: 'array' }, schema_type: 'toml' },
      'toml cannot write',
      { schema_str: { type: 'array' }, schema_type: 'csv' },
    ],
    [
      'structured_outputs',
      {},
      { ...schema({}), ...tools, response_mode: 'tool_call', tool_name: 'store' },
      'not among',
      { ...schema({}), ...tools, response_mode: 'tool_call', tool_name: 'save' },
    ],
    ['instruction_following', {}, told(words('less than', 0)), 'less than 0', told(words('at least', 0))],
    [
      'instruction_following',
      {},
      told(words('at least', 50), words('less than', 50)),
      'forbids what',
      told(words('at least', 50), words('less than', 51)),
    ],
    [
      'instruction_following',
      {},
      told(['punctuation:no_comma'], ['startend:end_checker', { end_phrase: 'Bye, then' }]),
      'no_comma forbids what startend',
      told(['punctuation:no_comma'], ['startend:end_checker', { end_phrase: 'Bye' }]),
    ],
    [
      'instruction_following',
      {},
      told(['keywords:existence', { keywords: ['cat'] }], ['keywords:forbidden_words', { forbidden_words: ['Cat'] }]),
      'forbids what',
      told(['keywords:existence', { keywords: ['cats'] }], ['keywords:forbidden_words', { forbidden_words: ['cat'] }]),
    ],
    [
      'instruction_following',
      {},
      told(['change_case:english_lowercase'], ['change_case:english_capital']),
      'forbids what',
      told(['change_case:english_capital']),
    ],
  ])('is refused by %s (%#), and one like it is not', async (name, keys, lost, cause, winnable) => {
    const { prepare } = await serverOf(name, keys, name.includes('judge') ? { judge } : {});
    expect(() => prepare({ prompt: 'Go', ...lost })).toThrow(cause);
    expect(() => prepare({ prompt: 'Go', ...winnable })).not.toThrow();
  });
});

it('rubiks_cube warns of a scramble that is longer than the moves allowed', async () => {
  const warn = vi.spyOn(log, 'warnOnce').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { prepare } = await serverOf('rubiks_cube', { max_steps: 2 });
  prepare({ scramble: 'R U' });
  expect(warn).not.toHaveBeenCalled();
  prepare({ scramble: 'R U F' });
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('longer than max_steps'));
});
