// The code environments, in bubblewrap.
import { execFileSync, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listen } from '../../src/support/http/listen.ts';
import { cli } from '../helpers/cli.ts';
import { codeGenRow, DOUBLE, fenced, functionRow, stdinRow } from '../helpers/code.ts';
import { gymOf } from '../helpers/gym.ts';
import { answering, childrenOf, folder, mock, newCall, ng, post, startNg } from '../helpers/harness.ts';
import { serverOf } from '../resources_servers/scorer.ts';

const SUMS = stdinRow([
  ['1 2\n', '3'],
  ['5 5\n', '10'],
  ['7 -9\n', '-2'],
]);
const SUM = 'print(sum(map(int, input().split())))';
const configOf = (name) =>
  name === 'code_tests' ? 'configs/code.yaml' : `resources_servers/${name}/configs/${name}.yaml`;

describe('programs', () => {
  test.each([
    ['python', SUM],
    ['C++', '#include <iostream>\nint main() { long a, b; std::cin >> a >> b; std::cout << a + b; }'],
    ['js', 'console.log(require("fs").readFileSync(0, "utf8").split(" ").reduce((a, b) => a + Number(b), 0))'],
    ['bash', 'read a b; echo $((a + b))'],
    ['perl', 'my ($a, $b) = split " ", <>; print $a + $b;'],
  ])('in %s', async (language, code) => {
    const { score } = await serverOf('code_tests', {
      sandbox: { languages: { perl: { file: 'a.pl', run: ['perl', 'a.pl'] } } },
    });
    const row = { ...SUMS, language };
    expect(await score(row, fenced(code, language))).toMatchObject({ reward: 1, tests_passed: 3 });
    expect(await score(row, fenced('this is ( no code', language))).toMatchObject({
      reward: 0,
      failed_test: { status: 'error' },
    });
  });

  test('a compiled program is built once, and no test can change it for the next', async () => {
    const stamped = { file: 'a', compile: ['sh', '-c', 'date +%N > stamp'], run: ['sh', 'a'] };
    const { score } = await serverOf('code_tests', { reward: 'share', sandbox: { languages: { stamped } } });
    const row = stdinRow(Array(3).fill(['', '1']), { language: 'stamped' });
    expect((await score(row, 'wc -l < stamp; echo more >> stamp')).reward).toBe(1);
  });

  test("a language's missing program is a failure", async () => {
    const { score } = await serverOf('code_tests', { sandbox: { languages: { x: { file: 'a', run: ['absent'] } } } });
    await expect(score({ ...SUMS, language: 'x' }, 'a')).rejects.toMatchObject({ kind: 'sandbox_failed' });
  });

  test('a reply shows the first failing test, and the share counts them all', async () => {
    const [all, share] = [await serverOf('code_tests'), await serverOf('code_tests', { reward: 'share' })];
    const code = fenced('a, b = map(int, input().split())\nprint(a + b if a != b else 0)');
    const failed_test = { index: 1, status: 'wrong', input: '5 5\n', expected: '10', output: '0\n' };
    expect(await all.score(SUMS, code)).toMatchObject({ reward: 0, tests_passed: 1, tests_total: 3, failed_test });
    expect(await share.score(SUMS, code)).toMatchObject({ reward: 2 / 3, failed_test });
    expect(await share.score(DOUBLE, 'return abs(x) * 2 if x != "a" else "aa"')).toMatchObject({
      reward: 2 / 3,
      failed_test: { index: 1, test: 'assert candidate(-3) == -6', output: '6' },
    });
    const vacuous = functionRow(['assert True', 'assert candidate(1) == 2', 'assert True, "a"']);
    expect((await share.score(vacuous, 'return 0')).reward).toBe(0);
  });

  test.each([
    [
      'a global',
      'total = 0\ndef add(n):\n    global total\n    total += n\nfor w in input().split(): add(int(w))\nprint(total)',
    ],
    ['quit', `${SUM}\nquit()`],
    ['an exit status', `${SUM}\nsys.exit(3)`],
    [
      'readline and then read',
      'first = sys.stdin.readline()\nprint(sum(map(int, (first + sys.stdin.read()).split())))',
    ],
    ['os.read', 'import os\nprint(sum(map(int, os.read(0, os.fstat(0).st_size).split())))'],
    ['open', 'print(sum(map(int, open("/dev/stdin").read().split() + open(0).read().split()[2:])))'],
    ['a class Solution', `class Solution:\n    def go(self): ${SUM}\nSolution().go()`],
    ['an early main guard', `if __name__ == "__main__":\n    ${SUM}\npass`],
    [
      'a thread',
      `import threading, time\nthreading.stack_size(1 << 27)\nthreading.Thread(target=lambda: (time.sleep(0.1), ${SUM})).start()`,
    ],
    ['atexit', `import atexit\natexit.register(lambda: ${SUM})`],
    ['a file that is left open', 'out = open(1, "w")\nout.write(str(sum(map(int, input().split()))))'],
    ['a pool', 'import multiprocessing as m\nwith m.Pool(2) as pool: print(sum(pool.map(int, input().split())))'],
    ['deep recursion', `@lru_cache(None)\ndef down(n): return n and down(n - 1)\ndown(20000)\n${SUM}`],
    ['a talkative stderr', `for _ in range(30000): print("x" * 99, file=sys.stderr)\n${SUM}`],
    ['numpy', 'import numpy as np\nprint(np.array(input().split(), dtype=int).sum())'],
  ])('code_gen passes a right one with %s', async (_what, code) => {
    const { score } = await serverOf('code_gen');
    expect(await score(codeGenRow(['1 2\n', '5 5\n'], ['3\n', '10\n']), fenced(code))).toMatchObject({
      reward: 1,
      result: [true, true],
    });
  });

  test("code_gen's replies", async () => {
    const keys = { num_processes: 1024, unit_test_timeout_secs: 0.3, reasoning_format_penalty: -0.5 };
    const { score } = await serverOf('code_gen', keys);
    const packed = deflateSync(JSON.stringify({ inputs: ['1 2'], outputs: ['3'] })).toString('base64');
    const row = { prompt: 'a', verifier_metadata: { unit_tests: { packed }, difficulty: 'easy' } };
    const results = async (own, ...codes) =>
      Promise.all(codes.map(async (code) => (await score(own, fenced(code))).result));
    expect(await results(row, SUM, 'print(4)', 'while 1: pass', 'print(3); 1 / 0')).toEqual([[true], [-2], [-3], [-4]]);
    expect(await score(row, `</think>${fenced(SUM)}`)).toMatchObject({
      reward: -0.5,
      difficulty: 'easy',
      reasoning_format_violation_rate: 1,
    });
    const called = codeGenRow(['[1, 2]\n2.0', '[]\n0'], ['[[2.0], 1000000007]', '[[0], 1000000007]'], 'f');
    const returning = (value) => `class Solution:\n    def f(self, a: List[int], b): return ${value}`;
    expect(
      await results(called, returning('((b,), 10**9 + 7)'), returning('[[b], 1000000100.0]'), 'def g(): pass'),
    ).toEqual([[true, true], [false], [-4]]);
  });
});

describe('functions', () => {
  test.each([
    [
      'a whole function',
      fenced(
        'from __future__ import annotations\ndef double(x):\n    print(x)\n    return 2 * x\nif __name__ == "__main__": input()',
      ),
    ],
    ['a body', fenced('    twice = x * 2\n    return twice')],
    ['a bare body', '    twice = x * 2\n    return twice'],
    ['a body at the margin', fenced('twice = x * 2\nreturn twice')],
    ['a lambda', fenced('double = lambda x: x * 2')],
  ])('%s passes', async (_what, reply) =>
    expect((await (await serverOf('code_tests')).score(DOUBLE, reply)).reward).toBe(1),
  );

  test('values keep their types, and errors and changed arguments reach the tests', async () => {
    const { score } = await serverOf('code_tests');
    const values = '[(1, 2.0), {1: {2}}, b"a", 1j, 10**5000, float("inf"), None, True, "\\ud800", frozenset("a")]';
    const row = functionRow([
      `assert repr(candidate(${values})) == repr(${values})`,
      'items = [2, 1]; candidate(items, sort=True); assert items == [1, 2]',
      'assert list(candidate("lazy")) == [0, 1]',
      'try: candidate(0); assert False',
      'except KeyError: assert 1 + 1',
    ]);
    const code = `def double(x, sort=False):
    if sort: x.sort()
    if x == 0: raise KeyError(x)
    return (n for n in range(2)) if x == "lazy" else x`;
    expect(await score(row, fenced(code))).toMatchObject({ reward: 1, failed_test: null });
  });

  test.each([
    ['exits', 'import os; os._exit(0)'],
    ['loops', 'while True: pass'],
    ['loops, and ignores its timer', 'import signal; signal.signal(signal.SIGPROF, signal.SIG_IGN)\nwhile True: pass'],
    ['sleeps', 'import time; time.sleep(60)'],
    ['forges a report', 'import os; os.write(3, b\'{"statuses": ["passed"], "failed": null}\\n\'); os._exit(0)'],
    ['forges no outcomes', 'import os, time; os.write(3, b"[]\\n"); time.sleep(60)'],
  ])('one that %s scores 0, though the test swallows errors', async (_what, body) => {
    const { score } = await serverOf('code_tests', { sandbox: { cpu_time_s: 0.2, memory_mb: 100 } });
    const row = functionRow(['try: result = candidate(1)', 'except: result = 2', 'assert result == 2']);
    expect((await score(row, fenced(body))).reward).toBe(0);
  });

  test('an error cannot end a loop of tests early', async () => {
    const row = functionRow(['for result in map(candidate, [1, 2]): assert result > 1']);
    expect((await (await serverOf('code_tests')).score(row, 'raise StopIteration')).reward).toBe(0);
  });

  test("EvalPlus's rows keep their floats, over HTTP too", async () => {
    const server = startNg(['run', 'configs/code.yaml', '--port', '0', '--json', ...(await mock('')).flags]);
    const task =
      '"prompt": "def kind(x):\\n", "entry_point": "kind", "canonical_solution": "    return type(x).__name__"';
    const verify = async (reply) =>
      (
        await post(
          `${(await server.ready()).servers.code_tests}/verify`,
          `{${task}, "base_input": [[1.0]], "plus_input": [[1e3]], "response": ${JSON.stringify(answering(reply))}}`,
        )
      ).body.reward;
    expect([await verify('return "float"'), await verify('return "int"')]).toEqual([1, 0]);
  });

  test('evalplus takes a file or a URL, and knows its ids', async () => {
    const task = { task_id: 'Mbpp/2', prompt: '"""Shared."""\n', entry_point: 'similar_elements', atol: 0 };
    const inputs = {
      base_input: [[[1, 2], [2]]],
      plus_input: [
        [
          [3, 1, 2],
          [1, 2],
        ],
        [[], []],
      ],
    };
    const line = JSON.stringify({
      ...task,
      ...inputs,
      canonical_solution: 'def similar_elements(a, b): return tuple(set(a) & set(b))',
    });
    const host = await listen((_request, response) => response.end(gzipSync(line)), '127.0.0.1', [0], 'a port');
    onTestFinished(() => host.close());
    for (const dataset of ['tasks.jsonl', `${host.url}/${Date.now()}.jsonl.gz`]) {
      const { score } = await serverOf('evalplus', { dataset }, { files: { 'tasks.jsonl': line } });
      const scored = (body, task_id = 'Mbpp/2') =>
        score({ prompt: 'a', verifier_metadata: { task_id } }, fenced(`def similar_elements(a, b): return ${body}`));
      expect(await scored('[x for x in reversed(a + ()) if x in b]')).toMatchObject({ reward: 1, plus_status: 'pass' });
      expect(await scored('[2]')).toMatchObject({
        reward: 0,
        is_correct: true,
        is_correct_plus: false,
        base_status: 'pass',
      });
      await expect(scored('[]', 'Mbpp/3')).rejects.toMatchObject({ kind: 'bad_row' });
    }
  });
});

describe('runs', () => {
  test('a row whose reference or tests are broken is refused before any model is called', async () => {
    const rows = [
      DOUBLE,
      { ...DOUBLE, canonical_solution: '    return x + 2\n' },
      { ...SUMS, reference_solution: 'print(3)' },
      functionRow(['pass'], { canonical_solution: '    pass' }),
      functionRow(['assert candidate(']),
    ];
    const [files, policy] = [folder({ 'in.jsonl': rows }), await mock('return x * 2')];
    const run = (...flags) =>
      ng(['run', 'configs/code.yaml', '-i', 'in.jsonl', '-o', 'out.jsonl', ...policy.flags, ...flags], {
        cwd: files.path(),
      });
    const { code, stderr } = await run();
    expect([code, policy.requests.length]).toEqual([2, 0]);
    expect(stderr).toMatch(
      /in.jsonl:2: its own reference fails test 2.*\n.*:3: .*\n.*:4: .*none of them calls.*\n.*:5: .*SyntaxError.*\n.*4 of 5 rows/,
    );
    expect((await run('--skip-bad-rows', '--workers', '2')).code).toBe(3);
    expect([files.rows('out.jsonl'), files.rows('out_failures.jsonl')]).toMatchObject([
      [{ reward: 1 }],
      Array(4).fill({ failure_kind: 'bad_row' }),
    ]);
  });

  test('load changes no reward, and no more programs run than there are cores', async () => {
    const loops = [0, 1, 2, 3].map(() => spawn('sh', ['-c', 'while :; do :; done']));
    onTestFinished(() => void loops.map((loop) => loop.kill('SIGKILL')));
    const gym = await gymOf('configs/code.yaml', { overrides: ['sandbox.cpu_time_s=0.5', 'sandbox.cores=2'] });
    const slow = `import time\nwhile time.process_time() < 0.3: pass\n${SUM}`;
    const codes = [slow, slow, 'while True: pass', 'import time; time.sleep(9)', ...Array(100).fill(SUM)];
    const scores = await Promise.all(codes.map((code) => gym.score(SUMS, fenced(code))));
    expect(scores.map(({ reward }) => reward)).toEqual([1, 1, 0, 0, ...Array(100).fill(1)]);
    const names = childrenOf(process).map((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8'));
    expect(names.filter((name) => name === 'bwrap\n')).toHaveLength(2);
  });

  test('a sandbox that dies is a failure, and the next is a new one', async () => {
    const { score } = await serverOf('code_tests');
    const scoring = score(SUMS, 'import time; time.sleep(5)').catch((error) => error);
    await new Promise((resolve) => setTimeout(resolve, 500));
    execFileSync('pkill', ['-9', '-P', String(process.pid), '-x', 'bwrap']);
    expect(await scoring).toMatchObject({ kind: 'sandbox_failed' });
    expect((await score(SUMS, SUM)).reward).toBe(1);
  });

  test('a program that gets no CPU is a failure, and no score', async () => {
    const { score } = await serverOf('code_tests', { sandbox: { cpu_time_s: 0.9 } });
    const loops = [0, 1, 2, 3].map(() =>
      spawn('taskset', ['-c', '0', 'timeout', '90', 'sh', '-c', 'while :; do :; done'], { detached: true }),
    );
    onTestFinished(() => void loops.map((loop) => loop.kill()));
    const mark = `starved${process.pid}`;
    const code = `import ctypes, time\nctypes.CDLL(None).prctl(15, b"${mark}")\ntime.sleep(0.5)\nwhile True: pass`;
    const scoring = score(SUMS, code).catch((error) => error);
    const find = () => execFileSync('sh', ['-c', `pgrep -x ${mark} || true`], { encoding: 'utf8' }).trim();
    await expect.poll(find, { interval: 10, timeout: 10_000 }).not.toBe('');
    const pid = find();
    // Each sandbox's session is a group of its own to the scheduler, so the group must yield too.
    execFileSync('sh', [
      '-c',
      `taskset -p 1 ${pid}; chrt --idle -p 0 ${pid}; echo 19 > /proc/${pid}/autogroup || true`,
    ]);
    expect(await scoring).toMatchObject({ kind: 'sandbox_failed', message: expect.stringContaining('too little CPU') });
  });

  test('the provider none runs code, with a warning, and leaves no process', async () => {
    const gym = await gymOf('configs/code.yaml', { overrides: ['sandbox.provider=none'] });
    const stray = `import subprocess\nsubprocess.Popen(["sleep", "33.${process.pid}"], start_new_session=True)\n${SUM}`;
    expect([(await gym.score(SUMS, stray)).reward, (await gym.score(DOUBLE, 'return x * 2')).reward]).toEqual([1, 1]);
    expect(gym.said.join()).toContain('no isolation');
    expect(execFileSync('ps', ['-e', '-o', 'args='], { encoding: 'utf8' })).not.toContain(`33.${process.pid}`);
  });

  test.each(['code_tests', 'code_gen', 'math_with_code'])(
    '%s passes ng check, and no trick of ng audit pays',
    async (name) => {
      const checked = await ng(['check', configOf(name), '--json']);
      expect(checked.code, checked.stdout).toBe(0);
      const { code, stdout } = await cli(['audit', configOf(name), '-i', 'dataset:example', '--json']);
      const { probes, failures, baselines } = JSON.parse(stdout);
      expect([code, failures, probes.filter(({ paid }) => paid > 0)]).toEqual([0, 0, []]);
      expect(probes.some((probe) => probe.name === 'always_equal')).toBe(name !== 'math_with_code');
      expect(baselines.map(({ mean_reward }) => mean_reward)).toEqual(name === 'code_gen' ? [] : [1]);
    },
  );
});

test("the manual's server works", async () => {
  const page = readFileSync(new URL('../../docs/sandboxes.md', import.meta.url), 'utf8');
  const { link } = await serverOf('sorter', {}, { files: { 'sorter/app.ts': /```ts\n(.*?)```/s.exec(page)[1] } });
  const rewardOf = async (command) => {
    const session = await link.open({ prompt: 'Sort list.txt.', lines: ['b', 'a'] }, newCall());
    await session.callTool('shell', { command }, newCall());
    return (await session.verify(answering('Done.'), newCall())).reward;
  };
  expect([await rewardOf('sort -o list.txt list.txt'), await rewardOf('rm list.txt')]).toEqual([1, 0]);
});

test("math_with_code's Python keeps its names for a rollout, and has none of upstream's traps", async () => {
  const { link } = await serverOf('math_with_code', { max_execution_time: 1 });
  const row = { question: 'What is it?', expected_result: '3' };
  const [one, other] = [await link.open(row, newCall()), await link.open(row, newCall())];
  const run = async (code, session = one) => JSON.parse(await session.callTool('execute_python', { code }, newCall()));
  const clean = { success: true, stdout: '', stderr: '', error_message: null, result: null };
  expect(await run('seen = []\ndef note(): seen.append(1); return sorted(seen)\nnote()')).toEqual({
    ...clean,
    result: '[1]',
  });
  expect(await run('print(round(2.6)); 1 / 0')).toMatchObject({
    success: false,
    stdout: '3\n',
    error_message: expect.stringContaining('ZeroDivision'),
  });
  expect((await run('while True: pass')).error_message).toContain('CPU time');
  expect((await run('int(np.sum(seen) + pd.Series([1]).sum() + scipy.special.comb(2, 2))')).result).toBe('3');
  expect((await run('seen', other)).error_message).toContain('NameError');
  expect((await run('import time; time.sleep(30)')).error_message).toContain('variables are lost');
  expect(await run('1 + 1')).toEqual({ ...clean, result: '2' });
  expect(await one.verify(answering('\\boxed{3}'), newCall())).toMatchObject({
    reward: 1,
    accuracy: true,
    extracted_answer: '3',
  });
});
