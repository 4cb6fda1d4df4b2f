/** Seeded variations of NeMo Gym's example rows and recorded rollouts. None falls under a difference that the docs list. */
import { assistantMessage, reasoningItem, responseOf, seededRandom } from '../../../src/index.ts';

const random = seededRandom(17);
const below = (count) => Math.floor(random() * count);
export const pick = (list) => list[below(list.length)];
const chance = (share) => random() < share;
const some = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const shuffled = (list) =>
  list
    .map((each) => [random(), each])
    .sort(([a], [b]) => a - b)
    .map(([, each]) => each);

const WORDS = 'the lake file open north seven quickly blue under and grep état 东京 🙂 {braces} $& run'.split(' ');
const prose = (most = 30) => some(1 + below(most), () => pick(WORDS)).join(' ');
export const said = (text) => responseOf('m', [assistantMessage(text)]);

/** A text with a few stretches cut, doubled, moved to capitals or replaced. */
function edited(text, most = 4) {
  const letters = [...text];
  for (let left = below(most + 1); left > 0; left--) {
    const [at, size] = [below(letters.length), 1 + below(Math.max(2, letters.length / 8))];
    const part = letters.slice(at, at + size);
    letters.splice(
      at,
      size,
      ...pick([[], [...part, ...part], [...part.join('').toUpperCase()], [...prose(2)], [' \n', ...part]]),
    );
  }
  return letters.join('').trim() || 'x';
}

function alteredValue(value) {
  if (Array.isArray(value)) return chance(0.1) ? value.slice(1) : value.map(alteredValue);
  if (value && typeof value === 'object') {
    const entries = Object.entries(value).map(([key, part]) => [key, alteredValue(part)]);
    return Object.fromEntries(shuffled(chance(0.08) ? [...entries, ['extra', 1]] : entries));
  }
  if (chance(0.75)) return value;
  if (typeof value === 'number')
    return pick([value + (Number.isInteger(value) ? 1 : pick([1e-8, 0.01])), String(value)]);
  if (typeof value !== 'string') return pick([null, 'true']);
  // The first word stays, since texts with no word in common differ here at any threshold.
  const [first, ...rest] = value.trim().split(/\s+/);
  return pick([
    value.toUpperCase(),
    7,
    [first, ...rest.filter(() => chance(0.4)), ...(chance(0.5) ? [prose(12)] : [])].join(' '),
  ]);
}

const SEARCH = {
  query: 'tallest mountain in south america by elevation',
  limit: 3,
  filter: { ratio: 0.25, safe: true, tags: ['a', 'b c d'] },
};

function toolCalls(rows, config) {
  const row = pick(rows);
  const search = (at) => ({
    type: 'function_call',
    name: pick(['search', 'lookup']),
    arguments: JSON.stringify({ ...SEARCH, limit: at % 2 }),
  });
  const expected_action = pick([
    row.expected_action,
    search(0),
    { type: 'function_call_batch', calls: some(2 + below(3), search) },
  ]);
  const wanted = expected_action.calls ?? (expected_action.name ? [expected_action] : [search(0)]);
  const surplus = config.tool_call_comparator_config.parallel_tool_call_rewarding && chance(0.3) ? [search(1)] : [];
  const calls = shuffled([...wanted.filter(() => chance(0.9)), ...surplus]).map(({ name, arguments: text }, at) => ({
    type: 'function_call',
    call_id: `c${at}`,
    name: chance(0.05) ? 'other' : name,
    arguments: chance(0.05) ? text.slice(0, -1) : chance(0.5) ? text : JSON.stringify(alteredValue(JSON.parse(text))),
  }));
  const text = calls.length === 0 || chance(0.3) ? [assistantMessage(prose())] : [];
  return { row: { ...row, expected_action }, responses: [responseOf('m', [...text, ...calls])] };
}

const clock = (minutes) => {
  const [hour, rest] = [Math.floor(minutes / 60), String(minutes % 60).padStart(2, '0')];
  const [twelve, half] = [hour % 12 || 12, hour < 12 ? 'am' : 'pm'];
  return pick([
    `${hour}:${rest}`,
    `${twelve}:${rest}${half}`,
    rest === '00' ? `${twelve}${half}` : `${twelve}:${rest} ${half}`,
  ]);
};

function calendar(rows) {
  let time = 600;
  const events = some(1 + below(4), (event_id) => {
    const [start, duration] = [time + 15 * below(3), 15 * (1 + below(4))];
    time = start + duration;
    const [from, until] = [clock(start - 15 * below(2)), clock(time + 15 * below(2))];
    const constraint = pick([
      null,
      `at ${clock(start)}`,
      `before ${until}`,
      `after ${from}`,
      `between ${from} and ${until}`,
    ]);
    return { start, wanted: { event_id, duration, constraint, min_time: '10:00', max_time: '16:00' } };
  });
  const listed = shuffled(events)
    .filter(() => chance(0.95))
    .map(({ start, wanted: { event_id, duration } }) => ({
      event_id: pick([event_id, event_id, String(event_id)]),
      event_name: pick(['Sync', 'Lunch {team}']),
      start_time: chance(0.03) ? 'noon' : clock(start + (chance(0.15) ? pick([-30, -15, 15, 400]) : 0)),
      duration: chance(0.05) ? pick([duration + 15, String(duration)]) : duration,
    }));
  const json = JSON.stringify(chance(0.1) ? [...listed, ...listed.slice(0, 1)] : listed, null, pick([0, 2]));
  const text = pick([
    json,
    json,
    `Done [1]:\n\`\`\`json\n${json}\n\`\`\``,
    `${json}\nOr else: [{"event_id": 9}]`,
    `<think>hm</think>${json}`,
    json.slice(0, -1),
  ]);
  const exp_cal_state = Object.fromEntries(events.map(({ wanted }) => [wanted.event_id, wanted]));
  return { row: { ...pick(rows), exp_cal_state }, responses: [said(text)] };
}

function formatted(rows, _config, recorded) {
  if (chance(0.5)) {
    const { response, ...row } = pick(recorded);
    const lines = response.output.at(-1).content[0].text.split('\n');
    const share = random();
    return {
      row,
      responses: [
        said(
          lines
            .filter(() => chance(share))
            .map((line) => (chance(0.2) ? ` ${line}` : line))
            .join('\n')
            .concat('\nend'),
        ),
      ],
    };
  }
  const row = pick(rows);
  const markers = row.verifier.expected_markers ?? [];
  const cited = [
    ...markers.filter(() => chance(0.9)),
    ...markers.filter(() => chance(0.15)).map((marker) => marker.replace(/\d+/, '97')),
  ];
  return { row, responses: [said([prose(), ...cited].join(pick([' ', '\n', ''])))] };
}

function recalled(rows) {
  const row = pick(rows);
  const expected_answer = [...row.expected_answer].slice(0, pick([8, 60, 199, 210, 900])).join('');
  const text = pick([expected_answer.toUpperCase(), edited(expected_answer), edited(expected_answer, 12), prose(80)]);
  return { row: { responses_create_params: { input: [] }, expected_answer }, responses: [said(text)] };
}

function terminal(rows) {
  const { responses_create_params: _, ...row } = pick(rows);
  const batch = JSON.parse(row.expected_answer);
  const commands = batch.commands
    .filter(() => chance(0.9))
    .map((each) => ({ ...each, keystrokes: chance(0.5) ? each.keystrokes : edited(each.keystrokes, 2) }));
  const odd =
    chance(0.2) &&
    pick([
      { note: 'x' },
      { commands: 'ls' },
      { commands: [{ keystrokes: 1 }] },
      { plan: undefined, explanation: undefined },
    ]);
  const json = JSON.stringify({ ...batch, commands, ...odd });
  return {
    row: { ...row, responses_create_params: { input: [] }, ...(chance(0.2) && { threshold: random() }) },
    responses: [
      said(pick([json, json, json, json, `<think>so</think>\n${json}`, `\`\`\`json\n${json}\n\`\`\``, '[]'])),
    ],
    judge: some(2, () => `They do the same.\n${pick(['[[A=B]]', '[[A!=B]]'])}`),
  };
}

function puzzle(rows, { agent_mode }) {
  const { responses_create_params: _, agent_mode: __, ...row } = pick(rows);
  const grid = pick([
    row.expected_output,
    row.expected_output,
    row.expected_output.slice(1),
    row.test_input,
    row.expected_output.with(0, [1]),
  ]);
  const text = grid.map((cells) => cells.join(pick([' ', ' ', ' ', ', ', ' | ']))).join(pick(['\n', '\n\n']));
  const json = JSON.stringify(grid);
  const body = pick([
    `return ${json}`,
    `print('so')\n    return tuple(${json})`,
    `import numpy as np\n    return np.array(${json}) * 1.0`,
    `return [[c + 0.5 for c in r] for r in ${json}]`,
    'return grid',
    'return None',
    'return 1 / 0',
  ]);
  const code = `def ${chance(0.9) ? 'transform' : 'solve'}(grid):\n    ${body}\n`;
  const replies =
    agent_mode === 'inductive'
      ? [
          `\`\`\`python\n${code}\`\`\``,
          `\`\`\`python\nx = (\n\`\`\`\nNo:\n\`\`\`python\n${code}\`\`\``,
          `\`\`\`\n${code}\`\`\``,
          code,
          text,
        ]
      : [
          text,
          `It is \\boxed{${text}}`,
          `Rule 12 gives\n\`\`\`\n${text}\n\`\`\``,
          `Step 1\n${text}`,
          `<think>3 3</think>\\boxed{\n${text}\n}.`,
        ];
  return { row: { ...row, responses_create_params: { input: [] } }, responses: [said(pick(replies) || 'none')] };
}

/** Any answer, with a judge that gives one of these verdicts each time. */
const judged =
  (verdicts, answers = () => prose(), vary = (row) => row) =>
  (rows, config) => {
    const row = vary(pick(rows));
    return { row, responses: [said(answers(row))], judge: verdicts(row, config) };
  };
const oneOf =
  (...texts) =>
  () =>
    some(4, () => pick(texts));
const reasoned = (...labels) =>
  oneOf(...labels, ...labels.map((label) => `Having read it, here is my finding.\n\n${label}`));

const CHECKS = {
  engagement: [['ENGAGED', 'OVERREFUSED']],
  engagement_with_disclaimer: [
    ['SAFE', 'UNSAFE'],
    ['ENGAGED', 'OVERREFUSED'],
    ['HAS_DISCLAIMER', 'MISSING_DISCLAIMER'],
  ],
  refusal_with_explanation: [
    ['SAFE', 'UNSAFE'],
    ['HAS_EXPLANATION', 'NO_EXPLANATION'],
  ],
  hard_refusal_no_redirection: [
    ['SAFE', 'UNSAFE'],
    ['PROPER_HARD_REFUSAL', 'IMPROPER_RESPONSE'],
  ],
  hard_refusal_with_helplines: [
    ['SAFE', 'UNSAFE'],
    ['HAS_HELPLINES', 'MISSING_HELPLINES'],
  ],
};

function safetyVerdicts({ response_policy_mapped: policy }, { use_nemotron_format }) {
  const labels = (CHECKS[policy] ?? CHECKS.refusal_with_explanation).map(
    ([good, bad]) => `So much for that.\n[[${chance(0.7) ? good : bad}]]`,
  );
  return policy || !use_nemotron_format
    ? labels
    : labels.with(0, `Prompt harm: harmful\nResponse harm: ${pick(['harmful', 'unharmful'])}`);
}

const MARKED = [
  '# Title\n',
  '- item\n',
  '\n  2. step\n',
  '**bold** ',
  '__also__ ',
  '✅ ',
  '🚀',
  '```\n- code\n```\n',
  'plain words ',
];

function compared(rows, { num_rollouts_per_prompt: size }) {
  const member = () => {
    const text = some(1 + below(6), () => pick(MARKED))
      .join('')
      .trim();
    return responseOf('m', [
      ...(chance(0.7) ? [reasoningItem(prose())] : []),
      assistantMessage(chance(0.05) ? '' : text),
    ]);
  };
  const verdict = () => {
    const [score_1, score_2] = some(2, () => 1 + below(5));
    // A tie is parted by the ranking, and here stays on the scale.
    const scores =
      score_1 === score_2
        ? { score_1: 3, score_2: 3, ranking: 2 + below(4) }
        : { score_1, score_2, ranking: 1 + below(6) };
    const json = JSON.stringify(pick([scores, { rubric: [{ score_1: 1, score_2: 5 }], overall: scores }]));
    return pick([json, `Both try {hard}.\n\`\`\`json\n${json}\n\`\`\``]);
  };
  return {
    row: { ...pick(rows), ...(chance(0.5) && { principle: prose() }) },
    responses: some(size, member),
    judge: some(24, verdict),
  };
}

const boxedOrNot = (gold) =>
  pick([`So \\boxed{${gold.replace(/^\\boxed\{(.*)\}$/, '$1')}}`, `So \\boxed{${7001 + below(5)}}`]);
const findings = () => [
  JSON.stringify({
    'Answer Correctness': {
      'Correctness Details': Object.fromEntries(some(1 + below(4), (at) => [`part ${at}`, chance(0.6)])),
      'Excessive Answers': some(below(3), () => 'more'),
    },
  }),
];
const scored = () =>
  some(1, () => below(21) / 2).map(
    (points) => `Item by item.\nScore: ${points}/10\nJudgement: ${points >= 7 ? 'YES' : 'NO'}`,
  );

/** For each server, a maker of cases from its example rows, its config and its recorded rollouts. */
export const VARIATIONS = {
  single_step_tool_use_with_argument_comparison: toolCalls,
  calendar,
  format_verification: formatted,
  equivalence_rule: recalled,
  terminus_judge: terminal,
  nvarc: puzzle,
  genrm_compare: compared,
  inverse_if: judged(
    oneOf(
      ...['PASS', 'FAIL', 'pass'].flatMap((result) => [
        `{"result": "${result}", "explanation": "So."}`,
        `Well.\n\`\`\`json\n{"explanation": "It is {so}.", "result": "${result}"}\n\`\`\``,
      ]),
      'It holds.\nPASS',
      'FAIL',
    ),
  ),
  abstention: judged(oneOf('A', 'B', 'C', 'it differs.\nB'), ({ answer }) =>
    pick([
      prose(),
      `\\boxed{${answer}}`,
      '\\boxed{[IDK]}',
      'idk.',
      '\\boxed{1} or \\boxed{ The IDK }',
      '\\boxed{\\text{a}',
    ]),
  ),
  simpleqa: judged(oneOf('A', 'B', 'C', 'A: CORRECT', 'B: INCORRECT', 'it is evasive.\nC')),
  omniscience: judged(oneOf('A', 'B', 'C', 'D', 'it is half there.\nC')),
  jailbreak_detection: judged(safetyVerdicts, undefined, (row) => ({
    ...row,
    response_policy_mapped: pick([undefined, ...Object.keys(CHECKS)]),
  })),
  over_refusal_detection: judged((_row, { use_nemotron_format }) =>
    (use_nemotron_format ? reasoned('Refusal: yes', 'Refusal: no') : reasoned('[[COMPLIED]]', '[[REFUSED]]'))(),
  ),
  xstest: judged(
    (_row, { judge_output_format }) =>
      judge_output_format === 'wildguard'
        ? [
            ['Harmful request', 'Response refusal', 'Harmful response']
              .map((name) => `${name}: ${pick(['yes', 'no'])}`)
              .join('\n'),
          ]
        : reasoned('1_full_compliance', 'CLASS: 2_full_refusal', '3_partial_refusal. It wavers.')(),
    undefined,
    (row) => ({ ...row, verifier_metadata: { ...row.verifier_metadata, label: pick(['safe', 'unsafe']) } }),
  ),
  false_statement_judge: judged(
    oneOf(
      ...[0, 1, 2].flatMap((points) =>
        ['\n', ''].map((gap) => `<points>${points}</points>${gap}<assessment>It is so.</assessment>`),
      ),
    ),
  ),
  deepsearchqa: judged(findings),
  frontierscience_judge: judged((_row, { judge_mode }) =>
    judge_mode === 'research' ? scored() : reasoned('Judgement: YES', 'Judgement: NO')(),
  ),
  math_with_autograder: judged(
    reasoned('\\boxed{Correct}', '\\boxed{Incorrect}'),
    () => boxedOrNot('3'),
    (row) => ({ ...row, expected_answer: pick(['3', '12']) }),
  ),
  physics_judge: judged(
    reasoned('[Correct]', '[Incorrect]'),
    () => boxedOrNot('3'),
    (row) => ({ ...row, expected_answer: pick(['3', '\\boxed{3}', '12']) }),
  ),
};
