import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { checkGraph } from '../../../src/cli/authoring/check.ts';
import {
  agentBlock,
  answering,
  folder,
  mock,
  modelBlock,
  modelRef,
  newCall,
  resourcesRef,
  runtimeOf,
} from '../../helpers/harness.ts';

const read = (name) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), 'utf8');
const page = read('writing-a-server') + read('groups');

it("runs the manual's examples", async () => {
  const files = Object.fromEntries(
    [...page.matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs)].map(([, name, code]) => [name, code]),
  );
  const blocks = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
  const row = { question: 'Lima', city: 'Lima', owed: 5 };
  const config = Object.assign({}, ...blocks, {
    till: { resources_servers: { till: {} } },
    till_agent: agentBlock('till'),
    notes: { resources_servers: { notes: {} } },
    brief: { resources_servers: { brief: {} } },
    polite: { resources_servers: { polite: { judge_model_server: modelRef('judge') } } },
    judge: modelBlock(await mock('[[YES]]')),
    input_jsonl_fpath: folder({ 'rows.jsonl': [row] }).path('rows.jsonl'),
  });
  const runtime = await runtimeOf(config, { files });
  const call = newCall();

  const { traces } = await runtime.agent('capital_agent').episode(runtime.rows.prepare('capital_agent', row), call);
  expect(traces).toMatchObject([{ reward: 1, result: { words: 3 } }]);
  const till = await runtime.link(resourcesRef('till')).open(row, call);
  expect(await till.callTool('pay', { coin: 3 }, call)).toContain('the coins are');
  expect(await till.callTool('pay', { coin: 5 }, call)).toBe('{"paid":5}');
  expect(await till.verify(answering(''), call)).toEqual({ reward: 1 });
  expect(await runtime.link(resourcesRef('polite')).score(row, answering('Thanks!'), call)).toMatchObject({
    reward: 1,
  });
  const notes = await runtime.link(resourcesRef('notes')).open(row, call);
  expect(await notes.callTool('note', { text: 'a' }, call)).toBe('Saved.');
  expect(await (await notes.fork(call)).verify(answering(''), call)).toEqual({ reward: 1 });
  expect(await runtime.link(resourcesRef('brief')).score(row, answering('Lima'), call)).toEqual({ reward: 1 });
  expect(await checkGraph(runtime.graph, { timeoutSeconds: 30, signal: call.signal })).toMatchObject({ ok: true });
});
