// NeMo Gym's own Python servers, and a user's, run by ng.
import { expect, test } from 'vitest';
import { agentBlock, answering, mock, modelRef, ng, post, startNg } from '../helpers/harness.ts';
import { exampleRows, gymWork, inOrder, isRunning, rewardsOf, upstreamConfig } from './support/gym.ts';

const COUNTER = 'example_session_state_mgmt';
const asPython = (name, type, impl) => `${name}.${type}.${impl}.runtime=python`;
const collect = (work, args) => ng(['run', ...args, '--output', 'out.jsonl'], work.options);
const call = (name, args = {}) => ({ tool_calls: [{ name, arguments: args }] });

/** Adds 3 in two calls, then reads the counter. */
const counting = ({ items }) => {
  const results = items.filter(({ type }) => type === 'function_call_output');
  const steps = [
    call('increment_counter', { count: 1 }),
    call('increment_counter', { count: 2 }),
    call('get_counter_value'),
  ];
  return steps[results.length] ?? results.at(-1).output;
};
const counterRows = () =>
  [
    [1, 4],
    [10, 13],
    [5, 9],
  ].map(([initial_count, expected_count]) => ({ ...exampleRows(COUNTER)[0], initial_count, expected_count }));

test('mcqa, by its usual config path and example dataset, on a named interpreter', async () => {
  const [work, model] = [await gymWork(), await mock('Answer: B \\boxed{B}')];
  const args = [upstreamConfig('mcqa'), asPython('mcqa', 'resources_servers', 'mcqa'), '--input', 'dataset:example'];
  const { code, stderr } = await collect(work, [...args, `python=${work.python}`, ...model.flags]);
  expect(code, stderr).toBe(0);
  const rows = work.rows('out.jsonl');
  expect(rows).toHaveLength(5);
  for (const row of rows) expect(row.reward).toBe(Number(row.expected_answer === 'B'));
  expect(new Set(rewardsOf(rows))).toEqual(new Set([0, 1]));
  expect(work.json('out_aggregate_metrics.json')[0].agent_metrics).toHaveProperty(['pass@1/accuracy']);
});

test('a server that is not built in, with requirements of its own', async () => {
  const schema_str = JSON.stringify({ type: 'object', properties: { n: { type: 'integer' } } });
  const row = (input) => ({ responses_create_params: { input }, schema_str, schema_type: 'json' });
  const own = {
    'resources_servers/strict_json/requirements.txt':
      '-e nemo-gym[dev] @ ../../\nroman==5.0  # only this server has it\n',
    'resources_servers/strict_json/app.py': `
import json, roman
from nemo_gym.base_resources_server import BaseVerifyRequest, BaseVerifyResponse, SimpleResourcesServer

class Server(SimpleResourcesServer):
    async def verify(self, body: BaseVerifyRequest) -> BaseVerifyResponse:
        return BaseVerifyResponse(**body.model_dump(), reward=roman.fromRoman(body.response.output_text) / 10)

if __name__ == "__main__":
    Server.run_webserver()
`,
    'c.yaml': { s: { resources_servers: { strict_json: { entrypoint: 'app.py' } } }, a: agentBlock('s') },
    'tasks.jsonl': [row('IV'), row('IX')],
  };
  const work = await gymWork(own);
  delete work.options.env.UV_OFFLINE;
  const model = await mock(({ text }) => text);
  const { code, stderr } = await collect(work, ['c.yaml', '-i', 'tasks.jsonl', ...model.flags]);
  expect(code, stderr).toBe(0);
  expect(rewardsOf(work.rows('out.jsonl'))).toEqual([0.4, 0.9]);
});

test("one of NeMo Gym's that is not built in, with tools", async () => {
  const impl = 'example_tool_call_multireward';
  const work = await gymWork();
  const { expected_call } = exampleRows(impl)[0];
  const model = await mock(({ turn }) => (turn === 1 ? call(expected_call.name, expected_call.arguments) : 'Done.'));
  const { code, stderr } = await collect(work, [upstreamConfig(impl), '-i', 'dataset:example', ...model.flags]);
  expect(code, stderr).toBe(0);
  const rows = inOrder(work.rows('out.jsonl'));
  expect(rows.slice(0, 2).map((row) => row.reward_components.correctness)).toEqual([1, 0]);
});

test.each([
  ['the resources server', [[`${COUNTER}_resources_server`, 'resources_servers', COUNTER]]],
  ['the agent', [[`${COUNTER}_simple_agent`, 'responses_api_agents', 'simple_agent']]],
  ['the model server', [['policy_model', 'responses_api_models', 'openai_model']]],
])('tools and sessions, with %s in Python', async (_, servers) => {
  const work = await gymWork({ 'tasks.jsonl': counterRows() });
  const model = await mock(counting, { apiKey: 'sk-the-policy-key' });
  const configs = [upstreamConfig(COUNTER), 'responses_api_models/openai_model/configs/openai_model.yaml'];
  const flags = [...model.flags, '--model-api-key', 'sk-the-policy-key', '--auth-token', 'a-bearer-token'];
  const overrides = servers.map((server) => asPython(...server));
  const { code, stderr } = await collect(work, [
    ...configs,
    ...overrides,
    '-i',
    'tasks.jsonl',
    '--num-repeats',
    '2',
    ...flags,
  ]);
  expect(code, stderr).toBe(0);
  const rows = inOrder(work.rows('out.jsonl'));
  expect(rewardsOf(rows)).toEqual([1, 1, 1, 1, 0, 0]);
  expect(rows.map((row) => JSON.parse(row.response.output.at(-1).content[0].text).count)).toEqual([4, 4, 13, 13, 8, 8]);
});

/** Scores 1 if `remember` was called in this session. `remember` can end the process once, and `facts` shows its view. */
const OWN_SERVER = `
import os, subprocess, sys
from fastapi import Request
from nemo_gym import server_utils
from nemo_gym.base_resources_server import BaseVerifyRequest, BaseVerifyResponse, SimpleResourcesServer

class Server(SimpleResourcesServer):
    seen: set = set()

    def setup_webserver(self):
        app = super().setup_webserver()
        app.post("/remember")(self.remember)
        app.post("/facts")(self.facts)
        return app

    async def remember(self, request: Request):
        self.seen.add(request.session["session_id"])
        return {"pid": os.getpid()}

    async def facts(self):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"], start_new_session=True)
        config = self.server_client.global_config_dict
        return {"pids": [os.getpid(), child.pid], "ray": "ray" in sys.modules, "long": config.get("long"),
                "own_key": config.own.resources_servers.own.service_api_key,
                "leaks": [key for key, value in os.environ.items() if "sk-the-policy" in value]}

    async def verify(self, request: Request, body: BaseVerifyRequest) -> BaseVerifyResponse:
        return BaseVerifyResponse(**body.model_dump(), reward=float(request.session["session_id"] in self.seen))

if __name__ == "__main__":
    Server.run_webserver()
elif server_utils.is_nemo_gym_fastapi_entrypoint(__file__):
    app = Server.run_webserver()
`;
const ownFiles = ({ agent = {}, server = {}, ...values } = {}) => ({
  'resources_servers/own/app.py': OWN_SERVER,
  'c.yaml': {
    own: { resources_servers: { own: { entrypoint: 'app.py', service_api_key: 'its-own-secret', ...server } } },
    agent: agentBlock('own', agent),
    ...values,
  },
});

test.each(['local', 'python'])('a server that dies is restarted, and gives a failure (agent: %s)', async (runtime) => {
  const tools = [{ type: 'function', name: 'remember', parameters: {}, strict: false }];
  const tasks = ['first', 'second'].map((input) => ({ responses_create_params: { input, tools } }));
  const work = await gymWork({ ...ownFiles({ agent: { runtime } }), 'tasks.jsonl': tasks });
  const model = await mock(({ turn, text, items }) => {
    if (turn === 1) return call('remember');
    if (text.startsWith('first')) process.kill(JSON.parse(items.at(-1).output).pid, 'SIGKILL');
    return { text: 'Done.', delay_ms: 200 };
  });
  const { code, stderr } = await collect(work, ['c.yaml', '-i', 'tasks.jsonl', '--concurrency', '1', ...model.flags]);
  expect(code, stderr).toBe(3);
  expect(work.rows('out.jsonl')).toMatchObject([{ _ng_task_index: 1, reward: 1 }]);
  expect(work.rows('out_failures.jsonl')).toMatchObject([{ _ng_task_index: 0, failure_kind: 'session_lost' }]);
});

test.each([1, 2])(
  '%i worker(s) get a large config, their own secrets alone and no Ray, and end on kill -9',
  async (num_workers) => {
    const long = `\${kept} ${'é😀 no\n'.repeat(30_000)}`;
    const work = await gymWork(ownFiles({ long: `\\${long}`, server: { num_workers } }));
    const flags = [...(await mock('')).flags, '--model-api-key', 'sk-the-policy-key'];
    const served = startNg(['run', 'c.yaml', '--port', '0', '--json', ...flags], work.options);
    const { body } = await post(`${(await served.ready()).servers.own}/facts`, {});
    expect(body).toMatchObject({ ray: false, own_key: 'its-own-secret', leaks: [] });
    expect(body.long === long).toBe(true);
    const running = () => Promise.all(body.pids.map(isRunning));
    expect(await running()).toEqual([true, true]);
    served.child.kill('SIGKILL');
    await expect.poll(running, { timeout: 15_000 }).toEqual([false, false]);
  },
);

test('a server that uses Ray says so, and a failed start shows its last output', async () => {
  const work = await gymWork({
    ...ownFiles(),
    'resources_servers/own/app.py': `import ray\n${OWN_SERVER.replace('app = super()', 'open("absent.txt"); app = super()')}`,
  });
  const { code, stderr } = await ng(['run', 'c.yaml', '--port', '0', ...(await mock('')).flags], work.options);
  expect(code).toBe(1);
  expect(stderr).toContain('warning: own uses Ray');
  expect(stderr).toMatch(/own exited with code 1 while starting.*FileNotFoundError.*absent\.txt/s);
});

test('MultiChallenge gives equal rewards here and there, in all six modes', async () => {
  const modes = ['mean', 'min', 'max', 'all', 'any', 'weighted'];
  const block = (aggregation_mode, runtime) => ({
    resources_servers: {
      multichallenge: {
        runtime,
        aggregation_mode,
        judge_model_server: modelRef(),
        judge_responses_create_params: { input: [] },
      },
    },
  });
  const names = modes.flatMap((mode) =>
    ['local', 'python'].map((runtime) => [`${mode}_${runtime}`, block(mode, runtime)]),
  );
  const work = await gymWork({ 'c.yaml': Object.fromEntries(names) });
  const judge = await mock(({ text }) => `It could be [[NO]] or [[YES]].\n[[${/say-(YES|NO)/.exec(text)[1]}]]`);
  const { servers } = await startNg(['run', 'c.yaml', '--port', '0', '--json', ...judge.flags], work.options).ready();

  const items = ['YES', 'NO'].flatMap((said) =>
    ['YES', 'NO'].map((pass_criteria) => ({ question: `say-${said}?`, pass_criteria })),
  );
  const rubrics = Array.from({ length: 15 }, (_, subset) =>
    items.map((item, index) => ({ ...item, weight: index + 0.5 })).filter((_, index) => ((subset + 1) >> index) & 1),
  );
  const rewards = (server) =>
    Promise.all(
      rubrics.map(async (rubric) => {
        const row = {
          responses_create_params: { input: 'Hello' },
          context: '[USER]: Hello',
          rubric,
          response: answering('Hi.'),
        };
        const { body } = await post(`${servers[server]}/verify`, row, { 'content-type': 'application/json' });
        expect(body.mask_sample, JSON.stringify(body)).toBe(false);
        return body.reward;
      }),
    );
  for (const mode of modes) {
    const theirs = await rewards(`${mode}_python`);
    expect(await rewards(`${mode}_local`), mode).toEqual(theirs);
    expect(new Set(theirs).size, mode).toBeGreaterThan(1);
  }
});
