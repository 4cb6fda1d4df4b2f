import { describe, expect, test, vi } from 'vitest';
import { redact } from '../../src/support/secrets.ts';
import { AGENT, block, grader, inEmptyFolders, load, POLICY, problems, write } from './project.ts';

inEmptyFolders();

const AT = 'env.resources_servers.grader';

describe('settings of a server', () => {
  test('defaults are filled in, in the config but not in the values', async () => {
    const graph = await load(grader('domain: math', 'datasets: [{name: d, jsonl_fpath: absent.jsonl, license: TBD}]'));
    const server = graph.servers.get('env');
    expect(server.config).toMatchObject({ mode: 'mean', retries: 2, sampling: { temperature: 1 } });
    expect(server.datasets).toMatchObject([{ name: 'd', num_repeats: 1 }]);
    expect(graph.values.env.resources_servers.grader.mode).toBeUndefined();
    expect(graph.warnings).toEqual([]);
  });

  test.each([
    ['parallel', '${oc.env:NG_TEST_UNSET,false}', false],
    ['retries', '${oc.env:NG_TEST_UNSET,5}', 5],
    ['cap', '"1e-3"', 0.001],
    ['cap', 'None', null],
    ['label', '1.10', '1.10'],
    ['label', 'YES', 'YES'],
    ['on_no_verdict', 'no', 'no'],
  ])('%s: %s is coerced', async (key, text, value) => {
    expect((await load(grader(`${key}: ${text}`))).servers.get('env').config[key]).toBe(value);
  });

  test.each(['retries: null', 'retries: ""', 'retries: true', 'retries: "2.5"', 'parallel: 2', 'label: null'])(
    '%s is not coerced',
    async (line) => expect(await problems(grader(line))).toEqual([expect.stringContaining('must be')]),
  );

  test('a label in brackets survives an override', async () => {
    expect((await load(grader(), { overrides: [`${AT}.label=[[YES]]`] })).servers.get('env').config.label).toBe(
      '[[YES]]',
    );
  });

  test('all problems come at once, each with its place and the nearest name', async () => {
    const lines = [
      'mode: maen',
      'paralel: true',
      'sampling: {temprature: 0}',
      'harness: x',
      'retries: ${nowhere}',
      'extra: {deep: [{type: responses_api_agents, name: env_simple_agnet}]}',
    ];
    const found = await problems(grader(...lines) + AGENT, {
      values: POLICY,
      overrides: ['+num_repeets=3', 'limit=0'],
    });
    expect(found.toSorted()).toEqual([
      `c.yaml:4: ${AT}.mode cannot be "maen"; did you mean "mean"?`,
      `c.yaml:5: ${AT}.paralel is not a known key; did you mean "parallel"?`,
      `c.yaml:6: ${AT}.sampling.temprature is not a known key; did you mean "temperature"?`,
      `c.yaml:7: ${AT}.harness is misplaced: it goes in a seat`,
      expect.stringContaining(`c.yaml:8: ${AT}.retries needs \${nowhere}`),
      expect.stringMatching(/^c\.yaml:9: .*extra\.deep\.0\.name .*did you mean "env_simple_agent"/),
      'override +num_repeets=3: num_repeets is not a known key; did you mean "num_repeats"?',
      expect.stringContaining('override limit=0: limit must be >= 1'),
    ]);
  });

  test("a server's own check runs once the schema fits", async () => {
    expect(await problems(grader('retries: 13'))).toEqual([`c.yaml:4: ${AT}.retries is unlucky`]);
  });

  test('keys without effect are warnings', async () => {
    const { warnings } = await load(`${grader('colour: red', 'mode: min')}spare: 1\nwandb_name: x\nskills: {path: a}`, {
      overrides: ['mode=mean'],
    });
    expect(warnings).toEqual([
      expect.stringContaining('skills'),
      expect.stringContaining(`did you mean ${AT}.mode?`),
      expect.stringContaining(`c.yaml:4: ${AT}.colour is not a key`),
    ]);
  });
});

describe('a damaged block is never skipped', () => {
  test.each([
    [grader('entrypiont: app.py'), /c\.yaml:4: .*entrypiont.*"entrypoint"/],
    [block('env', 'resources_servers', 'theirs', 'entry_point: app.py'), /c\.yaml:4: .*entry_point.*"entrypoint"/],
    [grader('entrypoint: ap.py'), /"app.py"/],
    [grader('entrypoint: app.pyy'), /"app.py"/],
    [grader('entrypoint: apps.ts'), /"app.ts"/],
    [grader('runtime: pyton'), /"python"/],
    [block('env', 'resource_servers', 'grader', 'entrypoint: app.py'), /c\.yaml:2: .*"resources_servers"/],
    [block('env', 'servers', 'grader', 'entrypoint: app.py'), /"resources_servers"/],
    [block('env', 'resources_servers', 'gradre', 'entrypoint: app.py'), /c\.yaml:3: .*"grader"/],
    [block('env', 'resources_servers', 'gradre'), /"grader"/],
    [grader() + block('other', 'responses_api_models', 'grader'), /put it under resources_servers/],
    ['env: {grader: {entrypoint: app.py}}', /not under a type/],
    ['env: {resources_servers: {grader: {}, mode: min}}', /second implementation/],
    ['env: {resources_servers: [grader]}', /must hold one implementation/],
    [`${grader()}other: {_inherit_form: env}`, /"_inherit_from"/],
  ])('%j', async (yaml, message) => {
    expect(await problems(yaml + (yaml.endsWith('\n') ? '' : '\n') + AGENT, { values: POLICY })).toEqual([
      expect.stringMatching(message),
    ]);
  });

  test('a config without servers is refused', async () =>
    expect(await problems('')).toEqual([expect.stringContaining('no server')]));

  test('two servers cannot share a port', async () => {
    expect(await problems(`${grader('port: 8123')}other: {_copy: env}`)).toEqual([
      expect.stringContaining('also the port of env'),
    ]);
  });
});

describe('an override that misses', () => {
  const yaml = `${grader('extra: {top_p: 1, temperature: 1}')}${AGENT}judge_name: a`;
  test.each([
    ['evn.resources_servers.grader.mode=min', '"env"'],
    ['grading.resources_servers.grader.mode=min', '"env"'],
    ['simple.responses_api_agents.simple_agent.max_steps=1', '"env_simple_agent"'],
    ['env.resource_servers.grader.mode=min', '"resources_servers"'],
    ['env.resources_servers.grder.mode=min', '"grader"'],
    ['env.mode=min', `put it under ${AT}`],
    ['policy_model.timeout_s=5', 'put it under policy_model.responses_api_models.openai_model'],
    [`${AT}.extra.temprature=0`, '"temperature"'],
    ['head_server.prot=1', '"port"'],
    ['jugde_name=b', '"judge_name"'],
    ['agent_name=env_simple_agnet', '"env_simple_agent"'],
  ])('%s', async (override, advice) => {
    const found = await problems(yaml, { values: POLICY, overrides: [override] });
    expect(found).toEqual([expect.stringContaining(advice)]);
    expect(found[0]).toContain(`override ${override}: `);
  });

  test('a new key or server that is merely similar passes', async () => {
    const graph = await load(yaml, { values: POLICY, overrides: [`${AT}.extra.top_k=5`, 'envs._copy=env'] });
    expect(graph.servers.get('envs').config.extra.top_k).toBe(5);
  });
});

describe('the policy', () => {
  const wiring = grader() + AGENT;
  const defined = (...lines) => wiring + block('policy_model', 'responses_api_models', 'openai_model', ...lines);
  const templated = defined(
    'openai_base_url: ${policy_base_url}',
    'openai_api_key: ${policy_api_key}',
    'openai_model: ${policy_model_name}',
  );
  const fixed = defined('openai_base_url: http://127.0.0.1:8/v1', 'openai_model: mine');
  const FALLBACK = 'default_policy: embedded\n';
  const policy = async (yaml, source) => (await load(yaml, source)).servers.get('policy_model');

  test('is made from the policy values, and takes overrides', async () => {
    write({ 'env.yaml': 'policy_base_url: [http://127.0.0.1:8/v1, http://127.0.0.1:9/v1]\npolicy_api_key: 0123' });
    const overrides = ['policy_model.responses_api_models.openai_model.timeout_s=5'];
    const graph = await load(FALLBACK + wiring, { values: { policy_model_name: 'm' }, overrides });
    expect(graph.servers.get('policy_model').config).toEqual({
      openai_base_url: ['http://127.0.0.1:8/v1', 'http://127.0.0.1:9/v1'],
      openai_api_key: '0123',
      openai_model: 'm',
      timeout_s: 5,
    });
    expect(graph.warnings).toEqual([]);
    expect(graph.servers.get('env_environment_server').refs).toEqual([
      { type: 'responses_api_agents', name: 'env_simple_agent' },
    ]);
  });

  test('can be copied before it is made', async () => {
    expect(
      (await load(`${wiring}judge: {_copy: policy_model}`, { values: POLICY })).servers.get('judge').config
        .openai_model,
    ).toBe('stand-in');
  });

  test('flags reach a templated policy, and warn beside a fixed one', async () => {
    expect((await policy(templated, { values: POLICY })).config).toMatchObject({
      openai_model: 'stand-in',
      openai_api_key: '',
    });
    const { warnings } = await load(fixed, { values: POLICY });
    expect(warnings).toEqual([expect.stringMatching(/^--model-url: .*no effect/), expect.stringMatching(/^--model: /)]);
  });

  test('embedded replaces any policy when asked for, and by default only one that has no endpoint', async () => {
    expect((await policy(fixed, { values: { policy_model_name: 'embedded' } })).impl).toBe('embedded_model');
    expect((await policy(FALLBACK + wiring)).impl).toBe('embedded_model');
    expect((await policy(`${FALLBACK}policy_base_url: ???\n${templated}`)).impl).toBe('embedded_model');
    expect((await policy(FALLBACK + fixed)).impl).toBe('openai_model');
  });

  test.each([
    [wiring, {}, /--model-url.*--model embedded/],
    [FALLBACK + wiring, { ignoreDefaultPolicy: true }, /--model-url.*--model embedded/],
    [FALLBACK + wiring, { values: { policy_model_name: 'm' } }, /--model-url/],
    [FALLBACK + wiring, { values: { policy_base_url: 'http://127.0.0.1:9' } }, /^--model-url: .*--model NAME/],
  ])('a missing part is one problem that names the fix (%#)', async (yaml, source, message) => {
    expect(await problems(yaml, source)).toEqual([expect.stringMatching(message)]);
  });
});

describe('secrets', () => {
  test('are remembered', async () => {
    vi.stubEnv('NG_TEST_VALUE', 'from-the-environment');
    await load(grader('extra: {api_key: "${oc.env:NG_TEST_VALUE}", other_api_key: 81726354}'));
    expect(redact('from-the-environment 81726354')).toBe('<hidden> <hidden>');
  });

  const key = `s3cr3t${'x'.repeat(60)}`;
  test.each([
    [`policy_api_key: ${key}: oops`, []],
    [`policy_api_key: "${key}`, []],
    [`policy_api_key: *${key}`, []],
    [`policy_api_key: |${key}`, []],
    [`policy_api_key: ${key}\nlimit: \${policy_api_key}`, []],
    [`limit: http://user:${key}@127.0.0.1/`, []],
    ['', [`policy_api_kye=${key}a`]],
    ['', [`policy_api_key=[${key}b`]],
    ['', [`evn.resources_servers.grader={extra:{api_key:${key}c}}`]],
  ])('never show in a message (%#)', async (yaml, overrides) => {
    expect((await problems(grader() + yaml, { overrides })).join()).not.toContain('s3cr3t');
  });
});

test('request fields for every row are checked once, in the config', async () => {
  const graph = await load(`${grader()}responses_create_params: {temperature: "\${oc.env:NG_TEST_UNSET,0.5}"}`);
  expect(graph.settings.responses_create_params).toEqual({ temperature: 0.5 });
  expect(await problems(`${grader()}responses_create_params: {temprature: 1, top_p: high}`)).toEqual([
    expect.stringMatching(/^c.yaml:4: responses_create_params.temprature .* did you mean "temperature"/),
    expect.stringMatching(/^c.yaml:4: responses_create_params.top_p must be number/),
  ]);
});

test('a typo in _delete_key, which leaves the key in place, gets a warning', async () => {
  const graph = await load(grader('retries: 5', '_delete_key: retires, absent'));
  expect(graph.warnings).toEqual([expect.stringContaining('did you mean "retries"')]);
});
