import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { resolveConfig } from '../../src/config/load.ts';
import { isObject } from '../../src/index.ts';
import { block, inEmptyFolders, values, write } from './project.ts';

inEmptyFolders();

describe('files', () => {
  test('scalars are YAML 1.1, but for floats and dates', () => {
    expect(
      values('a: [yes, Off, y, 010, 08, 0x1F, 1_000, 1:30, 1e-6, 2024-01-02, ~, "1", !!str 2, 9007199254740993]').a,
    ).toEqual([true, false, 'y', 8, '08', 31, 1000, 90, 1e-6, '2024-01-02', null, '1', '2', 9007199254740993n]);
  });

  test('anchors and merge keys work, and an alias is a copy', () => {
    const yaml = 'a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {<<: [*a, *b], y: 3}\nd: *a';
    expect(values(yaml, 'd.x=9')).toMatchObject({ a: { x: 1 }, c: { x: 1, y: 3, z: 2 }, d: { x: 9 } });
  });

  const text = 'a: é\nb: |\n  one\n  two\n';
  test.each([
    ['a BOM', `\uFEFF${text}`],
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['CR', text.replaceAll('\n', '\r')],
    ['UTF-16 LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['UTF-16 BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ])('%s gives the clean result', (_, content) => expect(values(content)).toEqual({ a: 'é', b: 'one\ntwo\n' }));

  test('an empty file adds nothing', () => expect(values('# nothing\n')).toEqual({}));

  test.each([
    ['a:\n\tb: 1', /c\.yaml:2: .*tab/],
    ['a: 1\nb: 2\na: 3', /c\.yaml:3: a is a duplicate of the key on line 1/],
    ['a: 1\n---\nb: 1', /c\.yaml:2: .*second document/],
    [Buffer.from('a: 1', 'utf16le'), /c\.yaml:1: .*byte order mark/],
    ['- a', /must be a mapping/],
    ['```yaml\na: 1\n```', /c\.yaml:1: .*Markdown fence/],
    ['a: 1\nb:\u00A02\nc: 3', /c\.yaml:2: .*no-break space/],
    ['a:\n\u00A0\u00A0b: 1', /c\.yaml:2: .*no-break space/],
    ['a: {__proto__: {x: 1}}', /a\.__proto__ cannot be a key/],
    ['a: &self {b: *self}', /a\.b is an alias/],
    ['a: !!python/object:os.system x', /tag/],
    [Buffer.from('a: 1\nb: caf\xe9', 'latin1'), /c\.yaml:2: .*save the file as UTF-8/],
  ])('%j is refused', (yaml, message) => expect(() => values(yaml)).toThrow(message));

  test('an include merges before its file, then later roots, env.yaml, overrides and flags win', () => {
    const keys = (from, value) => [...'abcdef'.slice(from)].map((key) => `${key}: ${value}\n`).join('');
    write({
      'x/inner.yaml': `config_paths: [first.yaml]\n${keys(0, 'inner')}`,
      'x/first.yaml': `config_paths: [inner.yaml]\n${keys(1, 'first')}`,
      'second.yaml': keys(2, 'second'),
      'env.yaml': keys(3, 'env'),
    });
    const source = {
      files: ['x/first.yaml', 'second.yaml'],
      overrides: ['e=override', 'f=override'],
      values: { f: '${flag}' },
    };
    expect(resolveConfig(source)).toMatchObject({
      a: 'inner',
      b: 'first',
      c: 'second',
      d: 'env',
      e: 'override',
      f: '${flag}',
    });
  });

  test('without files, config_paths of the overrides or else of env.yaml are the roots', () => {
    write({ 'a.yaml': 'a: 1', 'b.yaml': 'b: 1', 'env.yaml': 'config_paths: [a.yaml]' });
    expect(resolveConfig({ files: [] })).toEqual({ a: 1, config_paths: ['a.yaml'] });
    expect(resolveConfig({ files: [], overrides: ['+config_paths=[b.yaml]'] })).toEqual({
      b: 1,
      config_paths: ['b.yaml'],
    });
  });

  test('env.yaml is found beside the first config, and a config in an extra root or an installed NeMo Gym', () => {
    const site = 'venv/lib/python3.13/site-packages';
    write({
      'x/a.yaml': 'config_paths: [b.yaml, benchmarks/c.yaml]',
      'x/env.yaml': 'python: venv/bin/python',
      'extra/b.yaml': 'b: 1',
      [`${site}/nemo_gym/global_config.py`]: '',
      [`${site}/benchmarks/c.yaml`]: 'c: 1',
    });
    vi.stubEnv('NEMO_GYM_EXTRA_ROOTS', join(process.cwd(), 'extra'));
    expect(resolveConfig({ files: ['x/a.yaml'] })).toMatchObject({ b: 1, c: 1 });
  });

  test('a missing file names the nearest one', () => {
    write({ 'mine/judge.yaml': '' });
    expect(() => values('config_paths:\n  - mien/jugde.yaml\n  - other/config.yaml')).toThrow(
      /c\.yaml:2: .*did you mean "mine\/judge.yaml"\?\nc\.yaml:3: .*looked in/,
    );
  });

  test('the merger agrees with a plain model of it', () => {
    const key = fc.constantFrom('a', 'b', 'c', 'constructor');
    const scalar = fc.oneof(fc.integer(), fc.boolean(), fc.constantFrom(null, 'no', '010', '', 'x: y', '???'));
    const { map } = fc.letrec((tie) => ({
      map: fc.dictionary(key, tie('value'), { maxKeys: 4, noNullPrototype: true }),
      value: fc.oneof({ maxDepth: 3 }, scalar, fc.array(fc.nat(), { maxLength: 2 }), tie('map')),
    }));
    const model = (base, over) => {
      if (over === '???' && base !== undefined) return base;
      if (!isObject(base) || !isObject(over)) return over;
      const laid = Object.entries(over).map(([k, v]) => [k, model(Object.hasOwn(base, k) ? base[k] : undefined, v)]);
      return { ...base, ...Object.fromEntries(laid) };
    };
    const property = fc.property(fc.array(map, { minLength: 1, maxLength: 3 }), map, (layers, last) => {
      const files = layers.map((_, index) => `${index}.yaml`);
      write(Object.fromEntries(layers.map((layer, index) => [files[index], stringify(layer, { version: '1.1' })])));
      const overrides = Object.entries(last).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
      const expected = [...layers, last].reduce(model);
      const run = () => resolveConfig({ files, overrides });
      if (JSON.stringify(expected).includes('???')) expect(run).toThrow('is still ???');
      else expect(run()).toEqual({ ...expected, config_paths: files });
    });
    fc.assert(property, { seed: 7, numRuns: 400 });
  });
});

describe('overrides', () => {
  test.each([
    ['x=no', 'no'],
    ['+x=1e3', 1000],
    ['++x=[1, a, {k: null}]', [1, 'a', { k: null }]],
    ['x={"k": [true]}', { k: [true] }],
    ["x='1'", '1'],
    ['x=', ''],
    ['x=http://h/v1?a=b,c', 'http://h/v1?a=b,c'],
    ['x={question} Be brief.', '{question} Be brief.'],
    ['x=${a.b}', 1],
  ])('%s', (override, value) => expect(values('a: {b: 1}', override).x).toEqual(value));

  test('they set, delete and reach into lists, in their order', () => {
    const yaml = 'a: {b: 1, c: 2}\nlist: [{n: 1}, {n: 2}]\nlink: ${a}\ncopy: {_copy: a}';
    expect(values(yaml, 'a.b=5', 'list.1.n=3', 'list[2]=4', 'link.d=6', '~copy.c', 'gone=1', '~gone')).toEqual({
      a: { b: 5, c: 2 },
      list: [{ n: 1 }, { n: 3 }, 4],
      link: { b: 5, c: 2, d: 6 },
      copy: { b: 5 },
    });
  });

  test.each([
    ['x=[1,2', /override x=\[1,2: a closing "]" is missing/],
    ['~limt', /did you mean "limit"/],
    ['list.name=1', /is a list/],
    ['__proto__.x=1', /not of the form/],
    ['a..b=1', /not of the form/],
  ])('%s is refused', (override, message) => expect(() => values('limit: 1\nlist: [1]', override)).toThrow(message));
});

describe('interpolation', () => {
  test.each([
    ['${a.n}', 3],
    ['n=${a.n} ${a.f} ${a.t} ${a.z}', 'n=3 2.0 True None'],
    ['${a.list[1]}', 'b'],
    ['${.a.${a.name}}', 3],
    ['\\${a.n}', '${a.n}'],
    ['${oc.env:NG_TEST_SET,1}', '${a.n}'],
    ['${oc.env:NG_TEST_UNSET,false}', 'False'],
    ['${oc.env:NG_TEST_UNSET,null}', null],
    ['${oc.select:a.none,${a.n}}', 3],
    ['${oc.decode:${oc.env:NG_TEST_UNSET,7}}', 7],
    ['${policy_api_key}', ''],
  ])('%s', (template, value) => {
    vi.stubEnv('NG_TEST_SET', '${a.n}');
    expect(values(`a: {n: 3, f: 2.0, t: true, z: null, name: n, list: [a, b]}\nx: '${template}'`).x).toEqual(value);
  });

  test.each([
    ['${judge_ulr}', /c\.yaml:2: limit needs \$\{judge_ulr\}.*did you mean "judge_url"/],
    ['${oc.env:NG_TEST_UNSET}', /needs the environment variable NG_TEST_UNSET/],
    ['${oc.evn:X}', /did you mean "oc.env"/],
    ['${judge_url', /never closed/],
    ['${limit}', /cycle/],
    ['???', /limit is still \?\?\?/],
  ])('%s is refused', (template, message) => expect(() => values(`judge_url: x\nlimit: ${template}`)).toThrow(message));

  test('a value that nothing reads need not resolve', () => {
    expect(values('spare: ${oc.env:NG_TEST_UNSET}')).toEqual({ spare: '${oc.env:NG_TEST_UNSET}' });
  });
});

describe('directives', () => {
  test('_copy keeps its source, _inherit_from removes it, and _delete_key trims', () => {
    const yaml =
      'a: {x: 1, y: {z: 2}}\nb: {_copy: a, y: {w: 3}}\nc: {_inherit_from: a, _delete_key: "x"}\nd: ${copy:a.y}';
    expect(values(yaml)).toEqual({ b: { x: 1, y: { z: 2, w: 3 } }, c: { y: { z: 2 } }, d: { z: 2 } });
  });

  test('a copy of a copy is whole', () => {
    expect(values('c: {_copy: b, z: 3}\nb: {_copy: a, y: 2}\na: {x: 1}').c).toEqual({ x: 1, y: 2, z: 3 });
  });

  test.each([
    ['base: {x: 1}\nb: {_copy: bsae}', /c\.yaml:2: b takes "bsae".*did you mean "base"/],
    ['a: {width: 1}\nb: {_copy: a, _delete_key: widht}', /did you mean "width"/],
    ['a: {_copy: b}\nb: {_copy: a}', /cycle/],
    ['a: {b: {_copy: a}}', /cycle/],
  ])('%j is refused', (yaml, message) => expect(() => values(yaml)).toThrow(message));

  const agent = (name, impl, server, ...lines) =>
    block(name, 'responses_api_agents', impl, 'entrypoint: app.py', `resources_server: {name: '${server}'}`, ...lines);
  const relayed = (config) => config.quiz_environment_server.environment_servers.legacy_agent.agent_server.name;

  test('an environment server follows an inherited agent', () => {
    const relay = block('quiz_environment_server', 'environment_servers', 'legacy_agent', 'agent_server: {name: old}');
    expect(relayed(values(`${agent('old', 'simple_agent', 'quiz')}${relay}new: {_inherit_from: old}`))).toBe('new');
  });

  test('an unbound agent replaces the bound ones, and can be overridden by its new name', () => {
    const yaml =
      agent('quiz_simple_agent', 'simple_agent', 'quiz', 'max_steps: 1') + agent('any', 'chatty', '???', 'turns: 2');
    const config = values(yaml, 'quiz_chatty.responses_api_agents.chatty.turns=5');
    expect(Object.keys(config)).toEqual(['quiz_chatty', 'agent_map', 'quiz_environment_server']);
    expect(config.quiz_chatty.responses_api_agents).toEqual({
      chatty: { entrypoint: 'app.py', resources_server: { name: 'quiz' }, turns: 5 },
    });
    expect([config.agent_map, relayed(config)]).toEqual([{ quiz_simple_agent: 'quiz_chatty' }, 'quiz_chatty']);
    const picky = block('quiz', 'resources_servers', 'quiz', 'allowed_agents: [simple_agent]');
    expect(() => values(yaml + picky)).toThrow(/does not allow chatty/);
  });
});

describe('limits', () => {
  const ladder = (first, rung, length = 40) => [first, ...Array.from({ length }, (_, n) => rung(n, n + 1))].join('\n');
  test.each([
    ['aliases', ladder('a0: &a0 [x, x]', (n, m) => `a${m}: &a${m} [*a${n}, *a${n}]`), /expands to more than/],
    ['lists', ladder('a0: [x, x]', (n, m) => `a${m}: ['\${a${n}}', '\${a${n}}']`), /expands to more than/],
    ['strings', ladder('a0: xx', (n, m) => `a${m}: \${a${n}}\${a${n}}`), /expands to more than/],
    [
      'printed lists',
      `${ladder('a0: [x, x]', (n, m) => `a${m}: ['\${a${n}}', '\${a${n}}']`, 16)}\nb: ${'${a16}'.repeat(999)}`,
      /expands/,
    ],
    ['copies', ladder('a0: {x: 1}', (n, m) => `a${m}: {l: {_copy: a${n}}, r: {_copy: a${n}}}`), /expands to more than/],
    ['a chain', ladder('z: 1', (n, m) => `a${n}: \${a${m}}`, 5000), /too long a chain/],
    ['nesting', `a: ${'['.repeat(300)}${']'.repeat(300)}`, /nests more than 200/],
    ['more nesting', `a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, /nests more than 200/],
    ['nested interpolations', `limit: ${'${'.repeat(20_000)}`, /nests more than 200/],
  ])('a bomb of %s is refused', (_, yaml, message) => expect(() => values(yaml)).toThrow(message));
});
