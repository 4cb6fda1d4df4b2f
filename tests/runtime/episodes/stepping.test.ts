import { expect, it } from 'vitest';
import { truncateThinking } from '../../../src/index.ts';
import { mock, modelRef, newCall, policy, resourcesRef, runtimeOf } from '../../helpers/harness.ts';

/** Plays an environment whose `/step` gives these replies in turn. */
async function play(steps, reply = 'Go.') {
  const model = await mock(() => reply);
  const files = {
    'walk/app.ts': `import { defineResourcesServer, tool, Type } from 'ng-gym';
      export default defineResourcesServer({
        session: () => ({ turn: 0 }),
        seeded: () => ({ observation: { at: 'start' } }),
        routes: {
          step: tool(Type.Object({}), ({ response }, session) => {
            const step = ${JSON.stringify(steps)}[session.turn++];
            for (const result of step.info?.tool_outputs ?? []) result.call_id = response.output.at(-1).call_id;
            return step;
          }),
        },
        verify: () => ({ reward: 9 }),
      });`,
  };
  const step_agent = { resources_server: resourcesRef('walk'), model_server: modelRef(), verify: false };
  const runtime = await runtimeOf(
    { walk: { resources_servers: { walk: {} } }, agent: { responses_api_agents: { step_agent } } },
    { values: policy(model), files },
  );
  return { ...(await runtime.agent('agent').episode({ prompt: 'Walk.' }, newCall())), requests: model.requests };
}

it('shows observations that are not text, and sums the rewards', async () => {
  const { traces, requests } = await play([
    { observation: 0, reward: 0.25 },
    { reward: 0.5, terminated: true },
  ]);
  expect(traces[0].reward).toBe(0.75);
  expect(requests.map(({ items }) => items.at(-1).content)).toEqual(['{"at":"start"}', '0']);
});

it("shows a tool's result as JSON", async () => {
  const tool_outputs = [{ output: { moved: true } }];
  const { requests } = await play(
    [
      { reward: 0, info: { tool_outputs } },
      { reward: 0, done: true },
    ],
    { tool_calls: [{ name: 'move', arguments: {} }] },
  );
  expect(requests[1].items.at(-1).output).toBe('{"moved":true}');
});

it.each([
  [{ reward: 0, terminated: true, mask_sample: true, failure_kind: 'judge_failed' }, /judge_failed/],
  [{ terminated: true }, /finite number/],
])('fails on the step %j', async (step, error) => {
  const { ok, traces, errors } = await play([step]);
  expect([ok, traces[0].reward]).toEqual([false, null]);
  expect(JSON.stringify([errors, traces[0].errors])).toMatch(error);
});

it('cuts thinking to its last paragraph, or else to its end', () => {
  expect(truncateThinking('<think>First.\n\nSo R.</think>R', 8)).toBe('<think>\n... So R.\n</think>R');
  expect(truncateThinking('<think>abcdef</think>R', 2)).toBe('<think>\n... ef\n</think>R');
});
