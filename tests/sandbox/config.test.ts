// What needs no sandbox to be tested: its keys, its refusals, and the rows of its servers.
import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { boxedIn, isRight } from '../../resources_servers/math_with_code/answer.ts';
import { loadGraph } from '../../src/config/load.ts';
import { layoutOf } from '../../src/runs/executors/workers/layout.ts';
import { rewardConfig } from '../../src/runs/store/manifest.ts';
import { RowPreparer } from '../../src/runtime/rows/rows.ts';
import { freeAddress } from '../../src/support/http/listen.ts';
import { cli } from '../helpers/cli.ts';
import { codeGenRow, DOUBLE, stdinRow } from '../helpers/code.ts';
import { answering, folder, mock, ng } from '../helpers/harness.ts';

const configOf = (name) => `resources_servers/${name}/configs/${name}.yaml`;
const graphOf = (name, ...overrides) =>
  loadGraph({ files: [configOf(name)], overrides, values: { policy_model_name: 'embedded' } });
const OWN = 'code_tests.resources_servers.code_tests.sandbox';

test("a server's own keys lie over the top-level ones, and only limits bind a resumed run", async () => {
  const graph = await graphOf('code_tests', 'sandbox.provider=none', 'sandbox.memory_mb=100', `${OWN}.memory_mb=300`);
  expect(graph.servers.get('code_tests').config.sandbox).toMatchObject({
    provider: 'none',
    memory_mb: 300,
    network: false,
  });
  expect(graph.warnings).toEqual([]);
  const settings = rewardConfig(graph, ['code_tests_simple_agent']);
  expect([settings['code_tests.sandbox.memory_mb'], settings['code_tests.sandbox.provider']]).toEqual([300, undefined]);
  expect(layoutOf(graph, ['code_tests_simple_agent']).shared).toContain('code_tests');
});

test.each([
  ['sandbox.provider=bubblewarp', 'did you mean "bubblewrap"'],
  ['sandbox.netwrk=true', 'did you mean "network"'],
  ['sandbox.memory_mb=0', 'memory_mb'],
  ['sandbox.languages.go.file=main.go', 'run'],
])('%s is refused', (override, message) => expect(graphOf('code_tests', override)).rejects.toThrow(message));

test('a config in which no server takes the key may use its name as before', async () => {
  const graph = await graphOf('math', '+sandbox.provider=opensandbox', '+sandboxes=3');
  expect(graph.values.sandbox).toEqual({ provider: 'opensandbox' });
});

describe('a provider that cannot start', () => {
  async function refusal(name, programs, ...overrides) {
    const files = folder(programs);
    for (const program of Object.keys(programs)) chmodSync(files.path(program), 0o755);
    chmodSync(files.path(), 0o755);
    const policy = await mock('never asked');
    const args = ['run', configOf(name), '-i', 'dataset:example', '-o', 'out.jsonl', ...policy.flags, ...overrides];
    const { code, stderr } = await cli(args, { cwd: files.path(), env: { PATH: files.path() } });
    expect([code, policy.requests, files.text('out_manifest.json')]).toEqual([2, [], '']);
    return stderr;
  }

  test('is exit 2, with the command that installs it and the other ways on', async () => {
    expect(await refusal('code_gen', {})).toMatch(
      /apt install bubblewrap.*provider=remote.*provider=none.*runtime: python/,
    );
    expect(await refusal('code_tests', {}, 'sandbox.provider=podman')).toMatch(
      /apt install podman(?!.*runtime: python)/,
    );
  });

  test("gives the program's own complaint", async () => {
    const docker = '#!/bin/sh\necho "no daemon is running" >&2\nexit 125';
    expect(await refusal('code_tests', { docker }, 'sandbox.provider=docker')).toContain('(no daemon is running)');
  });

  test('names a remote that is absent', async () => {
    const remote = ['sandbox.provider=remote', `sandbox.url=${(await freeAddress()).url}`];
    expect(await refusal('code_tests', {}, ...remote)).toContain('cannot be reached');
    expect(await refusal('code_tests', {}, remote[0])).toContain('sandbox.url must be an address');
  });

  test('is found by ng doctor, with the other providers', async () => {
    const args = ['doctor', 'configs/code_runner.yaml', '--json'];
    const { code, stdout } = await ng(args, { env: { PATH: folder().path() } });
    expect([code, JSON.parse(stdout).servers[0].checks]).toMatchObject([
      1,
      [
        { name: 'bubblewrap', status: 'fail', fix: expect.stringContaining('apt install bubblewrap') },
        { name: 'docker', status: 'no' },
        { name: 'podman', status: 'no' },
      ],
    ]);
  });
});

test.each([
  ['code_tests', { prompt: 'Solve it.' }, 'has no tests'],
  ['code_tests', stdinRow([]), 'has no tests'],
  ['code_tests', { ...DOUBLE, test: ' ' }, 'has no tests'],
  ['code_tests', stdinRow([['1', '\n']]), 'any program would pass'],
  ['code_tests', stdinRow([['1', '1']], { language: 'pyton' }), 'did you mean "python"'],
  ['code_tests', { ...DOUBLE, base_input: [] }, 'are empty'],
  ['code_tests', { ...DOUBLE, base_input: [[1]], canonical_solution: null }, 'canonical_solution is missing'],
  ['code_gen', codeGenRow([], []), 'has no tests'],
  ['code_gen', codeGenRow(['1', '2'], ['1']), '2 inputs and 1 outputs'],
  ['code_gen', codeGenRow(['[1,'], ['1'], 'f'), 'is not JSON'],
  ['code_gen', { prompt: 'a', verifier_metadata: { unit_tests: { packed: 'abcd' } } }, 'pack it again'],
  ['math_with_code', { prompt: 'a', expected_result: '$ $' }, 'is empty'],
])('a bad row of %s: %j', async (name, row, message) => {
  const rows = new RowPreparer(await graphOf(name));
  expect(() => rows.prepare(name, row)).toThrow(message);
});

test("MBPP's prompt shows one test, and a row that is prepared twice stays the same", async () => {
  const rows = new RowPreparer(await graphOf('code_tests'));
  const row = rows.prepare('code_tests', {
    text: 'Add.',
    test_list: ['assert add(1, 2) == 3', 'assert add(2, 2) == 4'],
  });
  expect(row.responses_create_params.input[0].content).toMatch(/^Add\..*add\(1, 2\)(?!.*add\(2, 2\))/s);
  expect(rows.prepare('code_tests', { ...row })).toEqual(row);
});

test.each([
  ['\\dfrac{3}{4}', '\\(\\frac{3}{4}\\)', true],
  ['0.3333333', '0.33333333', true],
  ['42.0', '$42$', true],
  ['no solution', '\\text{no  solution}', true],
  ['1000000100', '1000000007', false],
  ['9007199254740993', '9007199254740992', false],
])('math_with_code takes %s for %s: %s', (answer, gold, right) => expect(isRight(answer, gold, '')).toBe(right));

test("math_with_code reads a message's box before a tool's, and none in the thinking", () => {
  const printed = { type: 'function_call_output', call_id: 'c', output: '{"stdout": "\\\\boxed{7}"}' };
  const after = (text) => ({ output: [printed, ...answering(text).output] });
  expect(
    ['\\boxed{\\frac{1}{2}}', '<think>\\boxed{1}</think>So.', '\\boxed{open'].map((text) => boxedIn(after(text))),
  ).toEqual(['\\frac{1}{2}', '7', '7']);
});
