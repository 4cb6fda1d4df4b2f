import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { gymOf } from '../helpers/gym.ts';
import { agentBlock, folder, mock, policy, resourcesRef } from '../helpers/harness.ts';
import { toolOutputs } from '../helpers/terminal.ts';

const npx = (name, ...args) => ({
  command: 'npx',
  args: ['-y', `@modelcontextprotocol/server-${name}@2026.8.31`, ...args],
});
const ROW = { question: 'What is in the file?', expected_answer: '42' };

async function episodesOn(mcp_servers, calls, rows = [ROW], files = {}) {
  const model = await mock(({ turn }) => {
    const [name, args] = calls[turn - 1] ?? [];
    return name ? { tool_calls: [{ name, arguments: args ?? {} }] } : '\\boxed{42}';
  });
  const config = {
    ...policy(model),
    math: { resources_servers: { math: {} } },
    tools: { resources_servers: { mcp: { mcp_servers, resources_server: resourcesRef('math') } } },
    agent: agentBlock('tools'),
  };
  const gym = await gymOf(config, { files });
  const episodes = await Promise.all(rows.map((row) => gym.episode(row)));
  return {
    model,
    episodes,
    outputs: episodes.map(({ traces: [trace] }) => trace?.response && toolOutputs(trace.response)),
  };
}

test("the filesystem server is an environment's tools, and no rollout sees another's files or changes the host's", async () => {
  const notes = folder({ 'given.txt': '42' });
  const calls = [
    ['list_directory', { path: notes.path() }],
    ['write_file', { path: notes.path('new.txt'), content: 'mine' }],
    ['read_text_file', { path: notes.path('given.txt') }],
    ['read_text_file', { path: '/app/row.txt' }],
    ['read_text_file', { path: '/etc/passwd' }],
    ['read_text_file', {}],
  ];
  const rows = ['one', 'two', 'three'].map((text) => ({ ...ROW, files: { 'row.txt': text } }));
  const { model, episodes, outputs } = await episodesOn(
    { files: npx('filesystem', notes.path(), '/app') },
    calls,
    rows,
  );
  expect(model.requests[0].body.tools).toHaveLength(14);
  expect(episodes.map(({ traces }) => traces[0].reward)).toEqual([1, 1, 1]);
  expect(outputs.map((each) => [each[0], each[2], each[3]])).toEqual(
    ['one', 'two', 'three'].map((own) => ['[FILE] given.txt', '42', own]),
  );
  expect(outputs[0].slice(4).join()).toMatch(/Access denied.*missing/);
  expect(readdirSync(notes.path())).toEqual(['given.txt']);
});

test("a tool's image reaches the policy, and a server gets only its own variables", async () => {
  vi.stubEnv('NG_TEST_SECRET', 'hidden');
  const { outputs } = await episodesOn({ all: { ...npx('everything'), env: { OWN: 7 } } }, [
    ['get-tiny-image'],
    ['get-env'],
  ]);
  vi.unstubAllEnvs();
  const [image, variables] = outputs[0];
  expect(image).toContainEqual(
    expect.objectContaining({ type: 'input_image', image_url: expect.stringMatching(/^data:image\/png;base64,iVBOR/) }),
  );
  expect([JSON.parse(variables).OWN, variables.includes('hidden')]).toEqual(['7', false]);
});

const OWN_SERVER = `import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["method"] == "tools/call":
        sys.exit("it broke")
    results = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "own", "version": "1"}}, "tools/list": {"tools": [{"name": "go", "inputSchema": {"type": "object"}}]}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}), flush=True)
`;

test("a script beside the config runs, two servers' tools are kept apart, and a crash is a failure", async () => {
  const own = { command: 'python', args: ['server.py'] };
  const { model, episodes } = await episodesOn({ a: own, b: own }, [['b__go']], [ROW], { 'server.py': OWN_SERVER });
  expect(model.requests[0].body.tools.map(({ name }) => name)).toEqual(['a__go', 'b__go']);
  expect(episodes[0]).toMatchObject({
    ok: false,
    errors: [{ failure_kind: 'tool_failed', message: expect.stringContaining('it broke') }],
  });
});

test('a server that does not start stops the run, with its own words', async () => {
  await expect(episodesOn({ a: { command: 'no-such-program' } }, [])).rejects.toThrow(
    /MCP server a failed.*no-such-program/,
  );
});
