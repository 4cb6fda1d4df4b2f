import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished, test } from 'vitest';
import { gymOf } from '../helpers/gym.ts';
import { agentBlock, answering, mock, policy, post, resourcesRef, runtimeOf } from '../helpers/harness.ts';
import { toolOutputs } from '../helpers/terminal.ts';

const APP = `import { defineResourcesServer, imagePart, Type, tool, toolContent } from 'ng-gym';
export default defineResourcesServer({
  session: () => ({ total: 0 }),
  tools: {
    add: tool(Type.Object({ count: Type.Integer() }), ({ count }, session) => ({ total: (session.total += count) }), 'Adds'),
    look: tool(Type.Object({}), () => toolContent('Here:', imagePart(new Uint8Array([1, 2, 3])))),
    crash: tool(Type.Object({}), () => { throw new Error('broken'); }),
  },
  routes: { secret: tool(Type.Object({}), () => 1) },
  verify: ({ session, response }) => ({ reward: session.total, names: response.output.map(({ name }) => name) }),
});`;

async function served(keys = { expose_tools_over_mcp: true }) {
  const config = { sums: { resources_servers: { own: { entrypoint: 'app.ts', ...keys } } } };
  const runtime = await runtimeOf(config, { files: { 'resources_servers/own/app.ts': APP }, serve: 'all' });
  const url = runtime.urls.sums;
  async function connect(given) {
    const { body, cookie } = await post(`${url}/seed_session`, {});
    const client = new Client({ name: 'test', version: '1' });
    const headers = given ?? body.mcp.headers;
    await client.connect(
      new StreamableHTTPClientTransport(new URL(url + body.mcp.url_path), { requestInit: { headers } }),
    );
    onTestFinished(() => client.close());
    const verify = async (response = answering('')) => (await post(`${url}/verify`, { response }, { cookie })).body;
    return { client, headers, verify, call: (name, args) => client.callTool({ name, arguments: args }) };
  }
  return { url, connect };
}

test("an MCP client lists a server's tools, and uses them on its own session", async () => {
  const { connect } = await served();
  const [one, other] = [await connect(), await connect()];
  expect((await one.client.listTools()).tools.map(({ name }) => name)).toEqual(['add', 'look', 'crash']);
  await other.call('add', { count: 10 });
  expect(await one.call('add', { count: 2 })).toEqual({ content: [{ type: 'text', text: '{"total":2}' }] });
  expect((await one.call('look')).content[1]).toEqual({ type: 'image', mimeType: 'image/png', data: 'AQID' });
  for (const name of ['add', 'verify', 'secret', 'constructor'])
    expect((await one.call(name, {})).isError, name).toBe(true);
  const output = [{ type: 'function_call', call_id: 'c', name: 'mcp__sums__add', arguments: '{}' }];
  expect(await one.verify({ ...answering(''), output })).toMatchObject({
    reward: 2,
    names: ['add'],
    response: { output },
  });
});

test('a forged token opens nothing, a crash fails the rollout, and without the key there is no route', async () => {
  const { connect } = await served();
  const one = await connect();
  const [[header, token]] = Object.entries(one.headers);
  const forged = await connect({ [header]: token.replace(/\w{64}$/, '0'.repeat(64)) });
  expect(await forged.call('add', { count: 1 })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining(header) }],
  });
  expect((await one.call('crash')).isError).toBe(true);
  expect(await one.verify()).toMatchObject({ mask_sample: true, failure_kind: 'tool_failed' });
  expect((await post(`${(await served({})).url}/mcp`, {})).status).toBe(404);
});

test("the server mcp offers an HTTP server's tools, and has another server verify", async () => {
  const { url, connect } = await served();
  const calls = [
    { name: 'add', arguments: { count: 4 } },
    { name: 'look', arguments: {} },
  ];
  const mcp = {
    mcp_servers: { sums: { url: `${url}/mcp`, headers: (await connect()).headers } },
    resources_server: resourcesRef('math'),
  };
  const gym = await gymOf({
    ...policy(await mock(({ turn }) => (turn === 1 ? { tool_calls: calls } : '\\boxed{4}'))),
    math: { resources_servers: { math: {} } },
    tools: { resources_servers: { mcp } },
    agent: agentBlock('tools'),
  });
  const [{ reward, response }] = (await gym.episode({ question: '2 + 2?', expected_answer: '4' })).traces;
  expect([reward, toolOutputs(response)]).toMatchObject([
    1,
    ['{"total":4}', [{ text: 'Here:' }, { image_url: 'data:image/png;base64,AQID' }]],
  ]);
});
