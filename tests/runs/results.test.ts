import { copyFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { unmarked } from '../../src/contract/rollout.ts';
import { aggregateMetrics } from '../../src/rewards/metrics/aggregate.ts';
import { open } from '../../src/run.ts';
import { digestOf } from '../../src/runs/store/digest.ts';
import { agentBlock, answering, folder, mock, policy } from '../helpers/harness.ts';

const APP = `
import { defineResourcesServer } from 'ng-gym';
export default defineResourcesServer({
  verify: ({ answer }) => ({
    reward: 1,
    words: answer.split(' '),
    essay: answer.padEnd(300),
    ...(answer.includes('long') && { complaint: 'too long', reason: 'too long' }),
  }),
  metrics(tasks) {
    const sum = (count) => tasks.flat().reduce((total, rollout) => total + count(rollout), 0);
    const metrics = {
      words: sum(({ words }) => words.length),
      letters: sum((rollout) => ({ ...rollout }).essay?.length ?? 0),
      items: sum(({ response }) => response.output?.length ?? 0),
    };
    return { metrics, key: Object.keys(metrics) };
  },
});`;

/** Runs an input of the folder into an output, on a policy that always gives the reply. */
function runner(server = {}) {
  const files = folder({
    'words/app.ts': APP,
    'config.yaml': {
      words: { resources_servers: { words: { entrypoint: 'app.ts', ...server } } },
      agent: agentBlock('words', { max_steps: 1 }),
    },
    'tasks.jsonl': ['a', 'b'].map((prompt) => ({ prompt, reward_model: { ground_truth: prompt } })),
  });
  async function run(input, output, reply, more = {}) {
    const gym = await open({ configs: [files.path('config.yaml')], values: { ...policy(await mock(reply)), ...more } });
    return gym.run(files.path(input), { output: files.path(output) }).finally(() => gym.close());
  }
  return { ...files, run };
}

describe('a run as input', () => {
  test('keeps its tasks, and loses its old results', async () => {
    const { run, rows, path } = runner();
    await run('tasks.jsonl', 'first.jsonl', { text: 'a long reply', tool_calls: [{ name: 'wait', arguments: {} }] });
    expect(rows('first.jsonl')[0]).toMatchObject({ stop_condition: expect.any(String), complaint: 'too long' });
    copyFileSync(path('first.jsonl'), path('copy.jsonl'));

    await run('first.jsonl', 'second.jsonl', 'short', { field_map: { earlier: 'complaint' } });
    await run('copy.jsonl', 'third.jsonl', 'short');
    const [[second], [third]] = [rows('second.jsonl'), rows('third.jsonl')];
    for (const row of [second, third]) {
      expect(row).toMatchObject({ words: ['short'], reward_model: { ground_truth: row.prompt } });
      for (const field of ['stop_condition', 'reason']) expect(row).not.toHaveProperty(field);
    }
    // Only the manifest tells a server's own field from a task's.
    expect([second.complaint, second.earlier]).toEqual([undefined, 'too long']);
  });

  test('loses how it ended on a route too', () => {
    expect(unmarked({ prompt: 'a', mask_sample: false, stop_condition: 'max_turns' })).toEqual({ prompt: 'a' });
  });
});

describe('a metrics hook', () => {
  test.each([{}, { runtime: 'process' }])(
    'gets the lists, long texts and responses that it reads: %j',
    async (server) => {
      const { key_metrics } = await runner(server).run('tasks.jsonl', 'out.jsonl', 'one two three');
      expect(key_metrics.agent).toMatchObject({ words: 6, letters: 600, items: 2 });
    },
  );

  const digests = [digestOf({ reward: 1, steps: [1, 2], response: { ...answering('a'), usage: { total_tokens: 7 } } })];

  test('gives no figure that it made without a field', () => {
    const found = aggregateMetrics(digests, ([[{ steps = [] }]]) => ({ metrics: { steps: steps.length } }));
    expect([found.needed_fields, found.agent_metrics.steps]).toEqual([['steps'], undefined]);
  });

  test('needs nothing more for short fields, or for those that no rollout has', () => {
    const hook = ([[{ axis, response }]]) => ({ metrics: { own: axis ?? response.usage.total_tokens } });
    const found = aggregateMetrics(digests, hook);
    expect([found.needed_fields, found.agent_metrics.own]).toEqual([undefined, 7]);
  });
});
