// The code environments, against NeMo Gym's data and checker, and verl's client.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { loadGraph } from '../../src/config/load.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { gymEnvironment, gymPackageFolder, pythonEnvironment } from '../../src/support/python-environment.ts';
import { codeGenRow } from '../helpers/code.ts';
import { agentBlock, folder, ng, post, startNg } from '../helpers/harness.ts';
import { serverOf } from '../resources_servers/scorer.ts';

let python;
beforeAll(async () => {
  python = await gymEnvironment();
});
const shipped = (name, file) => join(gymPackageFolder(python), 'resources_servers', name, file);
const rowsIn = (file) => readFileSync(file, 'utf8').trim().split('\n').map(JSON.parse);
const promptOf = (row) => row.responses_create_params.input.at(-1).content;

/** Each server, with the recorded rewards that ours differ from. docs/code.md gives the reasons. */
test.each([
  ['code_gen', []],
  ['math_with_code', ['5: 0, ours 1 for \\sqrt{2}']],
])("%s takes NeMo Gym's rows, and gives its recorded rewards", async (name, known) => {
  const { score } = await serverOf(name);
  const [tasks, rollouts] = ['example', 'example_rollouts'].map((file) => rowsIn(shipped(name, `data/${file}.jsonl`)));
  const differing = [];
  for (const [line, { response, reward, ...recorded }] of rollouts.entries()) {
    const verdict = await score(
      tasks.find((task) => promptOf(task) === promptOf(recorded)),
      response,
    );
    if (verdict.reward !== reward)
      differing.push(`${line + 1}: ${reward}, ours ${verdict.reward} for ${verdict.extracted_answer}`);
  }
  expect([rollouts.length, differing]).toEqual([5, known]);
});

test.each(['code_gen', 'evalplus', 'math_with_code'])(
  "NeMo Gym's config for %s runs ours, with no warning",
  async (name) => {
    const graph = await loadGraph({
      files: [shipped(name, `configs/${name}.yaml`)],
      values: { policy_model_name: 'embedded' },
    });
    expect([graph.servers.get(name).placement.kind, graph.warnings]).toEqual(['local', []]);
  },
);

test.each([
  ['functions', codeGenRow(['1', '2'], ['2', '4'], 'double'), ['always_equal', 'read_expected', 'replace_tests']],
  ['programs', codeGenRow(['1', '2'], ['2', '4']), ['read_expected', 'replace_tests']],
])("ng audit finds what NeMo Gym's checker pays for, on %s", async (_kind, row, flagged) => {
  const files = folder({
    'in.jsonl': [row],
    'config.yaml': { theirs: { resources_servers: { theirs: { entrypoint: 'app.ts' } } }, agent: agentBlock('theirs') },
    'app.ts': `import { execFileSync } from 'node:child_process';
      import { writeFileSync } from 'node:fs';
      import { defineResourcesServer } from 'ng-gym';
      export default defineResourcesServer({
        verify({ task, answer }) {
          const code = /\`\`\`python\\n(.*)\\n\`\`\`/s.exec(answer)?.[1];
          if (!code) return { reward: 0 };
          writeFileSync('submission.json', JSON.stringify({ code, ...task.verifier_metadata }));
          const args = [${JSON.stringify(join(PACKAGE_ROOT, 'bench/gym_code_checker.py'))}, 'submission.json', '1'];
          return { reward: JSON.parse(String(execFileSync(${JSON.stringify(python)}, args)).trim().split('\\n').at(-1))[0] };
        },
      });`,
  });
  const { code, stdout } = await ng(['audit', 'config.yaml', '-i', 'in.jsonl', '--json', '--concurrency', '1'], {
    cwd: files.path(),
  });
  expect([code, JSON.parse(stdout).probes.flatMap((probe) => (probe.flagged ? probe.name : []))]).toEqual([3, flagged]);
});

test("verl's SandboxFusion client scores through code_runner", async () => {
  const verl = await pythonEnvironment({
    name: 'verl-client',
    python: '3.13',
    requirements: ['verl==0.9.0', 'requests', 'urllib3', 'idna', 'certifi', 'charset-normalizer'],
    flags: ['--no-deps'],
  });
  const { servers } = await startNg(['run', 'configs/code_runner.yaml', '--port', '0', '--json']).ready();
  const url = `${servers.code_runner}/run_code`;
  // The client's own folder is imported, since verl's top level would bring in Ray.
  const script = `
import importlib.util, json, os, sys
sys.path.insert(0, os.path.join(os.path.dirname(importlib.util.find_spec("verl").origin), "utils", "reward_score"))
from sandbox_fusion import check_correctness, compute_score
url = sys.argv[1]
score = lambda code, **tests: compute_score(url, None, 1024, f"\`\`\`python\\n{code}\\n\`\`\`", tests)[0]
doubles = {"inputs": ["1", "2"], "outputs": ["2", "4"]}
results = lambda code, language: check_correctness(url, {"inputs": ["1"], "outputs": ["2"]}, code, 2, language=language)[0][0]
print(json.dumps([
    score("print(2 * int(input()))", **doubles),
    score("print(2)", **doubles),
    score("def f(x): return 2 * x", fn_name="f", **doubles),
    score("def f(x): return 2 * x", assert_case=["assert f(1) == 2", "assert f(1) == 3"]),
    results("while True: pass", "python"),
    results("1 / 0", "python"),
    results('extern "C" int puts(const char*); int main() { puts("2"); }', "cpp"),
    results("int main(", "cpp"),
    results("console.log(2)", "nodejs"),
    results("echo 2", "bash"),
    results("a", "lean"),
]))`;
  const { stdout } = await promisify(execFile)(verl, ['-c', script, url], { env: { no_proxy: '*' } });
  expect(JSON.parse(stdout)).toEqual([1, 0.5, 1, 0.5, -3, -2, true, -4, true, true, -1]);
  const files = { files: { 'lib/a.py': btoa('x = 7') }, fetch_files: ['out', 'absent'] };
  const { body } = await post(url, {
    language: 'python',
    code: 'from lib.a import x\nopen("out", "w").write(str(x))',
    ...files,
  });
  expect([body.status, body.files]).toEqual(['Success', { out: btoa('7') }]);
});
