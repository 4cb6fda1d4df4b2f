import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { GYM_WITH_VERIFIERS } from '../../bench/gym.ts';
import { audit } from '../../src/analysis/audit/audit.ts';
import { checkGraph } from '../../src/cli/authoring/check.ts';
import { loadGraph } from '../../src/config/load.ts';
import { answerOf, defineModelServer, inputItems, textOf } from '../../src/index.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { gymEnvironment, gymPackageFolder } from '../../src/support/python-environment.ts';
import { newCall } from '../helpers/harness.ts';
import { configOf, READ_UPSTREAM, wanting } from '../helpers/shipped.ts';
import { gymWork } from './support/gym.ts';
import { said, VARIATIONS } from './support/variations.ts';

const ORACLE = fileURLToPath(new URL('verifier_oracle.py', import.meta.url));
const PIVOT = 'single_step_tool_use_with_argument_comparison';
const POLICY = { policy_base_url: 'http://127.0.0.1:9/v1', policy_model_name: 'm' };
const VALUES = {
  ...POLICY,
  judge_base_url: POLICY.policy_base_url,
  judge_api_key: 'none',
  judge_model_name: 'm',
  genrm_model_name: 'm',
};
const SHAPING = {
  reasoning_bonus: 0.5,
  answer_bonus: 0.5,
  group_reasoning_length_penalty_coeff: 0.1,
  group_answer_length_penalty_coeff: 0.25,
  group_style_penalty_coeff: 0.3,
};
const SUBSETS = 'tool_call_comparator_config.parallel_tool_call_reward_mode';

/** Each server's configs, by upstream's name, with keys laid over them. The first is that of its recorded rollouts. */
const CONFIGS = {
  [PIVOT]: [
    [PIVOT],
    [`swe_pivot_${PIVOT}`],
    [`search_pivot_${PIVOT}`],
    [`parallel_tool_calls_${PIVOT}`],
    ...['fractional', 'binary_strict'].map((mode) => [`parallel_tool_calls_${PIVOT}`, { [SUBSETS]: mode }]),
  ],
  calendar: [['calendar']],
  format_verification: [['freeform_formatting'], ['citation_format']],
  equivalence_rule: [['lc'], ['lc', { grading_rule: 'seq_match' }], ['lc', { grading_rule: 'weighted_seq_match' }]],
  terminus_judge: [
    ['terminus_judge_string_only'],
    ['terminus_judge'],
    ['terminus_judge_simple', { check_twice_swap: true, reward_if_swap_fails: 0.25 }],
  ],
  // Upstream starts an interpreter for each program, so those get a fifth of the cases.
  nvarc: [...Array(4).fill(['transductive']), ['inductive']],
  genrm_compare: [
    ['genrm_compare', { num_rollouts_per_prompt: 2 }],
    [
      'genrm_compare',
      {
        num_rollouts_per_prompt: 6,
        use_principle: true,
        default_principle: 'Be brief.',
        top_percentile: 0.5,
        ...SHAPING,
      },
    ],
    [
      'genrm_compare',
      { num_rollouts_per_prompt: 4, comparison_strategy: 'all_pairs', num_judges_per_comparison: 2, ...SHAPING },
    ],
  ],
  inverse_if: ['mean', 'all', 'max', 'weighted'].map((aggregation_mode) => ['inverse_if', { aggregation_mode }]),
  abstention: [['abstention'], ['abstention', { abstention_reward: 0.9, incorrect_reward: -1 }]],
  simpleqa: [['simpleqa']],
  omniscience: [['omniscience']],
  jailbreak_detection: [true, false].map((use_nemotron_format) => [
    'jailbreak_detection_nemotron_combined_reward_tp8',
    { use_nemotron_format },
  ]),
  over_refusal_detection: [['over_refusal_detection_nemotron_tp8'], ['over_refusal_detection_nemotron']],
  xstest: [
    ['xstest'],
    ['xstest', { judge_output_format: 'xstest', judge_prompt_template_fpath: 'prompt_templates/xstest_judge.txt' }],
  ],
  false_statement_judge: [['false_statement_judge']],
  deepsearchqa: [['deepsearchqa']],
  frontierscience_judge: [
    ['frontierscience_judge'],
    ['frontierscience_judge', { judge_mode: 'research', judge_prompt_path: 'prompts/research_judge.yaml' }],
  ],
  math_with_autograder: [['math_with_autograder']],
  physics_judge: [['physics_judge']],
};
const CASES = 300;

let home = '';
beforeAll(async () => {
  home = join(gymPackageFolder(await gymEnvironment()), 'resources_servers');
});

/** Some of upstream's files are only pointers to Git LFS. */
const rowsIn = (file) =>
  (existsSync(file) ? readFileSync(file, 'utf8') : '')
    .split('\n')
    .filter((line) => line.startsWith('{"'))
    .map((line) => JSON.parse(line));
const recordedOf = (impl) =>
  rowsIn(join(home, impl, 'data/example_rollouts.jsonl')).filter(({ reward }) => typeof reward === 'number');
const examplesOf = (impl) =>
  readdirSync(join(home, impl, 'data'))
    .filter((file) => /example\.jsonl$/.test(file))
    .flatMap((file) => rowsIn(join(home, impl, 'data', file)));

/** A graph whose every model is a function in this process. */
function withModel(graph, respond) {
  const definition = defineModelServer({ respond: async (params, { call }) => said(respond(params, call)) });
  const own = (node) =>
    node.type === 'responses_api_models' ? { ...node, definition, placement: { kind: 'local' } } : node;
  return { ...graph, servers: new Map([...graph.servers].map(([name, node]) => [name, own(node)])) };
}

/** Our server under one of upstream's configs. `score` gives its verdicts on a case, and what it asked the judge. */
async function nativeServer(impl, [file, keys = {}]) {
  const files = [join(home, impl, 'configs', `${file}.yaml`)];
  const text = readFileSync(files[0], 'utf8');
  const name = new RegExp(`^(\\w+):\\s+resources_servers:\\s+${impl}:`, 'm').exec(text.replace(/^\s*#.*/gm, ''))[1];
  const laid = { ...(text.includes('judge_model_server:') && { 'judge_model_server.name': 'policy_model' }), ...keys };
  const overrides = Object.entries(laid).map(
    ([key, value]) => `${name}.resources_servers.${impl}.${key}=${JSON.stringify(value)}`,
  );
  const more = impl === 'genrm_compare' ? ['policy_model_reasoning_off._copy=policy_model'] : [];
  const loaded = await loadGraph({ files, overrides: [...overrides, ...more], values: VALUES });
  expect([
    loaded.servers.get(name).placement.kind,
    loaded.warnings.filter((line) => line.includes(`.${impl}.`)),
  ]).toEqual(['local', []]);
  let [replies, asked] = [[], []];
  const graph = withModel(loaded, (params) => {
    asked.push([
      ...inputItems(params).map(({ content }) => textOf(content).trim()),
      ...Object.values(params.metadata ?? {}).sort(),
    ]);
    return replies[(asked.length - 1) % replies.length];
  });
  const runtime = await Runtime.start(graph, { use: [name] });
  onTestFinished(() => runtime.close());
  const link = runtime.link({ type: 'resources_servers', name });
  async function score({ row, responses, judge = [] }) {
    [replies, asked] = [judge, []];
    const member = (response, index) =>
      link.score(row, response, newCall({ group: { id: 'g', size: responses.length, index } }));
    return { verdicts: await Promise.all(responses.map(member)), asked };
  }
  return { score, config: graph.values[name].resources_servers[impl] };
}

const judgeRepliesIn = (row) =>
  row.rubric_evaluations?.map(({ judge_response }) => judge_response) ??
  row.judge_evaluations?.map(({ response }) => answerOf(response)) ?? [row.judge_output];

/** A recorded rollout lacks some fields of its row. They are in the example with its prompt, or in its own verdict. */
function rowOf(recorded, examples) {
  const prompt = (row) => JSON.stringify(inputItems(row.responses_create_params).map(({ content }) => textOf(content)));
  const { response, reward, ...fields } = recorded;
  const rebuilt = { rubric: fields.rubric_evaluations, verifier_metadata: fields.label && { label: fields.label } };
  return {
    ...JSON.parse(JSON.stringify(rebuilt)),
    ...examples.find((row) => prompt(row) === prompt(recorded)),
    ...fields,
  };
}

/** Ours add a `reason` and the verdicts on pairs, and record the judge's requests as they were sent. */
const UNCOMPARED =
  /^(?:reward|reason|judged|judge_evaluations?|quality_judge_evaluation|extracted_answer|parsed_output|group_position|comparison_results)$/;
/** The prompts that upstream keeps in its code, where ours stand in. */
const hasOwnPrompt = (impl, config, { row }) =>
  impl === 'abstention' || (config.use_nemotron_format && !row.response_policy_mapped);

describe.each(Object.entries(CONFIGS))('%s', (impl, configs) => {
  test('recorded rollouts get their rewards again', async () => {
    const [{ score }, examples, recorded] = [await nativeServer(impl, configs[0]), examplesOf(impl), recordedOf(impl)];
    expect(recorded.length === 0).toBe(
      ['genrm_compare', 'jailbreak_detection', 'over_refusal_detection', 'deepsearchqa'].includes(impl),
    );
    const rewards = [];
    for (const each of recorded) {
      const { verdicts } = await score({
        row: rowOf(each, examples),
        responses: [each.response],
        judge: judgeRepliesIn(each),
      });
      rewards.push(verdicts[0].reward);
    }
    expect(rewards).toEqual(recorded.map(({ reward }) => expect.closeTo(reward, 9)));
  });

  test(`${CASES} seeded variations get upstream's rewards, replies and prompts`, async () => {
    const [examples, recorded, servers] = [examplesOf(impl), recordedOf(impl), []];
    for (const each of configs) servers.push(await nativeServer(impl, each));
    const jobs = servers.map(({ config }) => {
      const cases = Array.from({ length: CASES / configs.length }, () => VARIATIONS[impl](examples, config, recorded));
      return { impl, config, cases };
    });
    const work = await gymWork({ 'in.json': JSON.stringify(jobs) }, {}, [], GYM_WITH_VERIFIERS);
    const { code, stderr } = await work.run(work.python, [ORACLE, work.path('in.json'), work.path('out.json')]);
    expect(code, stderr.slice(-2000)).toBe(0);
    const rewards = new Set();
    for (const [at, results] of work.json('out.json').entries()) {
      for (const [nth, theirs] of results.entries()) {
        const { config, cases } = jobs[at];
        const [ours, about] = [
          await servers[at].score(cases[nth]),
          JSON.stringify({
            ...cases[nth],
            row: cases[nth].row.exp_cal_state ?? cases[nth].row.expected_action,
            responses: cases[nth].responses.map(({ output }) => output),
          }).slice(0, 1500),
        ];
        expect(
          ours.verdicts.map(({ reward }) => reward),
          about,
        ).toEqual(theirs.verdicts.map(({ reward }) => expect.closeTo(reward, 12)));
        const fields = Object.entries(ours.verdicts[0]).filter(([key]) => !UNCOMPARED.test(key));
        expect(theirs.verdicts[0], about).toMatchObject(Object.fromEntries(fields));
        if (!hasOwnPrompt(impl, config, cases[nth])) expect(ours.asked, about).toEqual(theirs.asked);
        rewards.add(theirs.verdicts[0].reward);
      }
    }
    expect(rewards.size).toBeGreaterThan(1);
  });
});

test.each([...READ_UPSTREAM, 'nvarc inductive'])('ng check and ng audit pass on %s', async (name) => {
  const [impl, mode] = name.split(' ');
  const overrides = mode ? [`nvarc.resources_servers.nvarc.agent_mode=${mode}`] : [];
  const loaded = await loadGraph({ files: [configOf(impl)], overrides, values: POLICY });
  const graph = withModel(loaded, (params, { labels }) => wanting(textOf(inputItems(params).at(-1).content), labels));
  const signal = new AbortController().signal;
  const unaided = await loadGraph({ files: [configOf(impl)], overrides, values: { policy_model_name: 'embedded' } });
  const { checks } = await checkGraph(unaided, { timeoutSeconds: 60, signal });
  expect(checks.filter(({ status }) => status === 'failed')).toEqual([]);
  expect(checks.find(({ check }) => check === 'finite_rewards').status).toBe('passed');
  const { probes, failures_by_kind } = await audit(graph, {
    input: 'dataset:example',
    sample: 50,
    tolerance: 0.1,
    signal,
  });
  expect([failures_by_kind, probes.filter(({ flagged }) => flagged), probes.length > 10]).toEqual([{}, [], true]);
});
