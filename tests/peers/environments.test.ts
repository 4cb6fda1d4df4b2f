import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { loadGraph } from '../../src/config/load.ts';
import {
  answerOf,
  compilePattern,
  inputItems,
  passRates,
  patternProblem,
  seededRandom,
  textOf,
} from '../../src/index.ts';
import { gymEnvironment, gymPackageFolder } from '../../src/support/python-environment.ts';
import { folder, policy } from '../helpers/harness.ts';
import { serverOf } from '../resources_servers/scorer.ts';

const ORACLE = fileURLToPath(new URL('environments_oracle.py', import.meta.url));
/** Each server, with the recorded rewards that ours differ from. docs/differences.md gives the reasons. */
const SERVERS = {
  mcqa: ['example_rollouts.jsonl:3 0, ours 1'],
  math_with_judge: [],
  equivalence_llm_judge: [],
  structured_outputs: [],
  instruction_following: [],
  example_single_tool_call: [],
  example_multi_step: [],
  example_session_state_mgmt: [],
};

let python = '';
beforeAll(async () => {
  python = await gymEnvironment();
});

function shipped(name, part, pattern) {
  const home = join(gymPackageFolder(python), 'resources_servers', name, part);
  return readdirSync(home)
    .filter((file) => pattern.test(file))
    .map((file) => join(home, file));
}
const rowsIn = (file) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const promptOf = (row) =>
  inputItems(row.responses_create_params)
    .map(({ content }) => textOf(content))
    .join('\n');

/** The recorded structured_outputs rollouts have no row. Their prompts list the schema's properties on one line. */
function schemaIn(prompt) {
  const properties = JSON.parse(/(?:structure|schema|specification): (\{".*\})/.exec(prompt)[1]);
  return { schema_str: JSON.stringify({ type: 'object', properties }) };
}

function oracle(kind, cases) {
  const work = folder({ 'in.json': JSON.stringify(cases) });
  execFileSync(python, [ORACLE, kind, work.path('in.json'), work.path('out.json')], { cwd: work.path() });
  return work.json('out.json');
}

test.each(Object.keys(SERVERS))("%s takes NeMo Gym's rows, and gives its recorded rewards", async (name) => {
  let replies = [];
  const judge = name === 'equivalence_llm_judge' ? () => replies.shift() ?? { fault: 400 } : undefined;
  const keys = name === 'math_with_judge' ? { should_use_judge: false } : {};
  const { score, prepare } = await serverOf(name, keys, { judge });
  const tasks = shipped(name, 'data', /^(?!.*rollouts).*example.*\.jsonl$/).flatMap(rowsIn);
  for (const task of tasks) prepare(task);
  const differing = [];
  let total = 0;
  for (const file of shipped(name, 'data', /^example_rollouts(?!.*inputs).*\.jsonl$/)) {
    for (const [line, { response, reward, ...recorded }] of rowsIn(file).entries()) {
      replies = (recorded.judge_evaluations ?? []).map((each) => ({ text: answerOf(each.response) }));
      // A recorded rollout lacks most of its row's fields.
      const task =
        tasks.find((each) => promptOf(each) === promptOf(recorded)) ??
        (name === 'structured_outputs' && schemaIn(promptOf(recorded)));
      const verdict = await score({ ...task, ...recorded }, response).catch((error) => ({ reward: error.message }));
      total++;
      if (verdict?.reward !== reward)
        differing.push(`${file.split('/').at(-1)}:${line + 1} ${reward}, ours ${verdict?.reward}`);
    }
  }
  console.log(`${name}: ${tasks.length} rows, ${total} rollouts, ${differing.length} differ`);
  expect(total).toBeGreaterThan(0);
  expect(differing).toEqual(SERVERS[name]);
});

test("NeMo Gym's configs for these servers load, and run ours", async () => {
  const files = Object.keys(SERVERS).flatMap((name) => shipped(name, 'configs', /\.yaml$/).map((file) => [name, file]));
  const problems = [];
  for (const [name, file] of files) {
    // NeMo Gym also wants these filled in.
    const overrides = readFileSync(file, 'utf8').includes('name: ???')
      ? [`${name}.resources_servers.${name}.judge_model_server.name=policy_model`]
      : [];
    try {
      const graph = await loadGraph({ files: [file], overrides, values: policy({ url: 'http://127.0.0.1:1/v1' }) });
      const servers = [...graph.servers.values()].filter(({ type }) => type === 'resources_servers');
      expect(servers.map(({ placement }) => placement.kind)).toEqual(['local']);
      expect(graph.warnings.filter((warning) => warning.includes('.resources_servers.'))).toEqual([]);
    } catch (error) {
      problems.push(`${file}: ${error.message}`);
    }
  }
  console.log(`${files.length} configs`);
  expect(files.length).toBe(18);
  expect(problems).toEqual([]);
});

test("patterns match, and are refused, as in Python's re", () => {
  const random = seededRandom(1);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const some = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);
  const atoms =
    String.raw`a a b b A é É 😀 . \w \W \d \s \S \b \B ^ $ \A \Z \n [ab] [^a] [a-é] [\w-] []a] \x61 \141 \1 (?P=n) { \. \q (?#c) #`.split(
      ' ',
    );
  const opens = '( ( ( (?: (?: (?P<n> (?= (?! (?<= (?<! (?> (?i: (?-i: (?s: (?(1)'.split(' ');
  const counts = [...Array(14).fill(''), ...'* + ? *? +? ?? {2} {1,2} {,2} {1,}? {0,2}?'.split(' '), ' '];
  const piece = (depth) =>
    (depth > 0 && random() < 0.35 ? `${pick(opens)}${either(depth - 1)})` : pick(atoms)) + pick(counts);
  const either = (depth) => [0, ...some(1.5, () => 0)].map(() => some(3, () => piece(depth)).join('')).join('|');
  const cases = Array.from({ length: 20_000 }, () => [
    pick(['', '', '', '(?i)', '(?m)', '(?s)', '(?x)', '(?ai)']) + either(2),
    Array.from({ length: 4 }, () => some(7, () => pick([...'aaabbAéÉ😀 \n1٣_.'])).join('')),
  ]);
  const theirs = oracle('regex', cases);
  const differing = cases.flatMap(([pattern, texts], index) => {
    const compiled = patternProblem(pattern) ? undefined : compilePattern(pattern);
    const found = (text) =>
      compiled.findAll(text).map((match) => [match.text, ...match.groups.map((group) => group ?? null)]);
    const ours = compiled ? texts.map((text) => [compiled.fullMatch(text) !== undefined, found(text)]) : null;
    const at = ours?.findIndex((each, n) => !isDeepStrictEqual(each, theirs[index]?.[n]));
    return isDeepStrictEqual(ours, theirs[index])
      ? []
      : JSON.stringify([pattern, texts[at], ours?.[at], theirs[index]?.[at]]);
  });
  console.log(`${cases.length} patterns, ${theirs.filter(Boolean).length} valid, ${differing.length} differ`);
  expect(differing.sort((a, b) => a.length - b.length).slice(0, 20)).toEqual([]);
});

test("pass rates are NeMo Gym's", () => {
  const random = seededRandom(2);
  const some = (make) => Array.from({ length: 1 + Math.floor(random() * 6) }, make);
  const rollout = () => ({
    reward: Number(random() < 0.5),
    answer: [null, 'A', 'B', 'C'][Math.floor(random() * 4)],
    ...(random() < 0.5 && { extra: Math.floor(random() * 3) / 2 }),
  });
  const cases = Array.from({ length: 300 }, () => some(() => some(rollout)));
  for (const [index, theirs] of oracle('metrics', cases).entries()) {
    const ours = passRates(cases[index], { answerKey: 'answer', scores: ({ reward, extra }) => ({ reward, extra }) });
    expect(ours).toEqual(
      Object.fromEntries(Object.entries(theirs).map(([key, value]) => [key, expect.closeTo(value, 9)])),
    );
  }
});
