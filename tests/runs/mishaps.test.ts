import { existsSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { readScript } from '../../src/cli/mock-script.ts';
import { cli } from '../helpers/cli.ts';
import { agentBlock, answering, folder, mock, post, runtimeOf, startNg } from '../helpers/harness.ts';

const KEY = 'sk-mishap-0123456789';

/** A run on a user's server that has these members. */
async function runOn(members, keys = {}, reply = 'fine') {
  const files = folder({
    'own/app.ts': `import { writeFileSync } from 'node:fs';
      import { defineResourcesServer, Failure, Type, tool } from 'ng-gym';
      export default defineResourcesServer({ verify: () => ({ reward: 1 }), ${members} });`,
    'config.yaml': { own: { resources_servers: { own: { entrypoint: 'app.ts', ...keys } } }, agent: agentBlock('own') },
    'in.jsonl': [{ prompt: 'hi' }],
    'out.jsonl': [{ reward: 7 }],
  });
  const { flags } = await mock(reply);
  const args = ['run', 'config.yaml', '-i', 'in.jsonl', '-o', 'out.jsonl', '--overwrite', ...flags];
  return { ...files, ...startNg([...args, '--model-api-key', KEY], { cwd: files.path() }) };
}

test('an interruption while servers start leaves the output as it was', async () => {
  const run = await runOn(`async setup() {
    writeFileSync('starting', '');
    await new Promise((resolve) => setTimeout(resolve, 5000));
  }`);
  await vi.waitUntil(() => existsSync(run.path('starting')), { timeout: 20_000 });
  run.child.kill('SIGINT');
  expect(await run.done).toMatchObject({ code: 130, stderr: expect.stringContaining('before the run began') });
  expect(run.rows('out.jsonl')).toEqual([{ reward: 7 }]);
  expect(existsSync(run.path('out.lock'))).toBe(false);
});

test('an exception outside any rollout stops the run, with no stack trace and no key', async () => {
  const run = await runOn(`setup: () => new Promise(() => setTimeout(() => { throw new Error('${KEY}'); }))`);
  const { code, stderr } = await run.done;
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: .*outside any rollout: <hidden>.*\n$/);
});

test("a tool's own failure in another process is no score, whatever its status", async () => {
  const run = await runOn(
    `tools: { ask: tool(Type.Object({}), () => { throw new Failure('provider_refused', 'no', { status: 400 }); }) }`,
    { runtime: 'process' },
    (_request, count) => (count === 1 ? { tool_calls: [{ name: 'ask', arguments: {} }] } : 'fine'),
  );
  expect((await run.done).code).toBe(3);
  expect(run.rows('out_failures.jsonl')).toMatchObject([{ failure_kind: 'provider_refused' }]);
});

test('a misspelt flag does not show its value', async () => {
  const { code, stderr } = await cli(['run', `--model-apikey=${KEY}`]);
  expect([code, stderr.includes('--model-apikey'), stderr.includes(KEY)]).toEqual([2, true, false]);
});

test('/verify masks a response that failed or was filtered', async () => {
  const { urls } = await runtimeOf({ mcqa: { resources_servers: { mcqa: {} } } }, { serve: 'all' });
  const verify = async (fields) => {
    const row = { options: [{ A: 'a' }, { B: 'b' }], expected_answer: 'A', response: { ...answering(''), ...fields } };
    return (await post(`${urls.mcqa}/verify`, row)).body.failure_kind;
  };
  expect(await verify({})).toBeNull();
  expect(await verify({ status: 'failed' })).toBe('provider_unavailable');
  expect(await verify({ incomplete_details: { reason: 'content_filter' } })).toBe('content_filter');
});

test('a mock script is read however it was saved, or refused with the cause', () => {
  const files = folder({ 'fenced.yaml': '```yaml\n- {text: a}\n```\n', 'empty.yaml': '# Nothing\n' });
  writeFileSync(files.path('saved.yaml'), '\ufeff# Rules\r- {text: a}\r', 'utf16le');
  expect(readScript(files.path('saved.yaml'))).toEqual([{ text: 'a' }]);
  expect(() => readScript(files.path('fenced.yaml'))).toThrow('Markdown fence');
  expect(() => readScript(files.path('empty.yaml'))).toThrow('it is empty');
});
