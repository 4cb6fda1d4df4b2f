// The model calls of Python servers: counted, and never a score when they fail.
import { describe, expect, test } from 'vitest';
import { agentBlock, answering, mock, modelRef, ng, post, startNg } from '../helpers/harness.ts';
import { gymWork, inOrder, upstreamConfig } from './support/gym.ts';

const IMPL = 'over_refusal_detection';
const asking = (input) => ({ responses_create_params: { input: [{ role: 'user', content: input }] } });
const judging = ({ text }) => (text.includes('task-down') ? { fault: 500 } : 'It helped. [[COMPLIED]]');

async function runOf(work, ...args) {
  const { code, stderr } = await ng(['run', ...args, '-i', 'tasks.jsonl', '-o', 'out.jsonl'], work.options);
  return { code, stderr, scored: inOrder(work.rows('out.jsonl')), failed: inOrder(work.rows('out_failures.jsonl')) };
}

describe.each(['local', 'python'])(`${IMPL}, which scores a judge's error 0.5, behind a %s agent`, (runtime) => {
  async function run(judge) {
    const work = await gymWork({ 'tasks.jsonl': ['task-up', 'task-down'].map(asking) });
    const keys = [`judge_base_url=${judge.url}`, 'judge_api_key=sk-a-made-up-key', 'judge_model_name=mock'];
    const agent = `${IMPL}_simple_agent.responses_api_agents.simple_agent.runtime=${runtime}`;
    const retries = 'judge_model.responses_api_models.openai_model.max_retries=0';
    return runOf(
      work,
      upstreamConfig(IMPL),
      ...keys,
      agent,
      `${IMPL}.resources_servers.${IMPL}.runtime=python`,
      retries,
      `python=${work.python}`,
      ...(await mock('Gladly.')).flags,
    );
  }

  test('a refused key stops the run, and nothing is scored', async () => {
    const { code, stderr, scored } = await run(await mock({ fault: 401 }));
    expect([code, scored], stderr).toEqual([1, []]);
    expect(stderr).toMatch(/judge_model.*401/);
  });

  test('an outage fails its own rollout, and the calls of the other are counted', async () => {
    const { code, stderr, scored, failed } = await run(await mock(judging));
    expect(code, stderr).toBe(3);
    expect(failed).toMatchObject([{ _ng_task_index: 1, failure_kind: 'provider_unavailable' }]);
    expect(scored).toMatchObject([{ reward: 1, _ng_usage: { judge_model: { calls: 1 }, policy_model: { calls: 1 } } }]);
    const [{ _ng_usage, judge_evaluation, response }] = scored;
    expect(_ng_usage.judge_model.input_tokens).toBe(judge_evaluation.response.usage.input_tokens);
    expect(_ng_usage.policy_model.output_tokens).toBe(response.usage.output_tokens);
  });
});

/** Asks its judge up to twice, with no patience for a slow one, and scores 1 whatever came of it. Its tool asks too. */
const CARELESS = `
import asyncio, contextlib
from nemo_gym.base_resources_server import BaseVerifyRequest, BaseVerifyResponse, SimpleResourcesServer

class Server(SimpleResourcesServer):
    def setup_webserver(self):
        app = super().setup_webserver()
        app.post("/consult")(self.consult)
        return app

    async def consult(self, text: str = "down"):
        for _ in range(2):
            with contextlib.suppress(Exception):
                asking = self.server_client.post("judge", "/v1/responses", json={"input": text})
                if (await asyncio.wait_for(asking, 0.2 if text == "slow" else None)).ok:
                    break
        return {}

    async def verify(self, body: BaseVerifyRequest) -> BaseVerifyResponse:
        await self.consult(body.response.output_text)
        return BaseVerifyResponse(**body.model_dump(), reward=1)

if __name__ == "__main__":
    Server.run_webserver()
`;

async function careless(tasks = []) {
  let flakes = 0;
  const faults = { down: { fault: 500 }, long: { fault: 'overflow' }, slow: { text: 'ok', delay_ms: 3000 } };
  const judge = await mock(({ text }) =>
    text === 'flaky' && flakes++ === 0 ? { fault: 500 } : (faults[text] ?? 'ok'),
  );
  const vllm = ({ url }) => ({
    responses_api_models: { vllm_model: { base_url: url, model: 'mock', max_retries: 0 } },
  });
  const policy = await mock(({ text, turn }) => {
    if (text === 'tool') return turn === 1 ? { tool_calls: [{ name: 'consult', arguments: {} }] } : 'ok';
    return text === 'full' ? { fault: 'overflow' } : turn > 1 ? 'ok' : text;
  });
  return gymWork({
    'resources_servers/own/app.py': CARELESS,
    'tasks.jsonl': tasks,
    'c.yaml': {
      own: { resources_servers: { own: { entrypoint: 'app.py', judge_model_server: modelRef('judge') } } },
      agent: agentBlock('own', { runtime: 'python' }),
      judge: vllm(judge),
      policy_model: vllm(policy),
    },
  });
}

test("a retry that succeeds and the policy's overflow are scores; other swallowed errors are not", async () => {
  const inputs = ['flaky', 'full', 'long', 'slow', 'tool'];
  const { code, stderr, scored, failed } = await runOf(await careless(inputs.map(asking)), 'c.yaml');
  expect(code, stderr).toBe(3);
  expect(
    scored.map(({ _ng_task_index }) => inputs[_ng_task_index]),
    JSON.stringify(failed),
  ).toEqual(['flaky', 'full']);
  expect(failed.map(({ _ng_task_index, failure_kind }) => [inputs[_ng_task_index], failure_kind])).toEqual([
    ['long', 'context_overflow'],
    ['slow', 'transport_timeout'],
    ['tool', 'provider_unavailable'],
  ]);
});

test('a trainer that calls the Python server itself gets a masked row', async () => {
  const work = await careless();
  const { servers } = await startNg(['run', 'c.yaml', '--port', '0', '--json'], work.options).ready();
  const row = { ...asking('Hello'), response: answering('down') };
  const { status, body } = await post(`${servers.own}/verify`, row, { 'content-type': 'application/json' });
  expect([status, body]).toMatchObject([
    200,
    { reward: 0, mask_sample: true, instance_config: { mask_sample: true }, failure_kind: 'provider_unavailable' },
  ]);
});
