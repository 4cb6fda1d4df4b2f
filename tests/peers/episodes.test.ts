import { expect, it } from 'vitest';
import { folder, ng } from '../helpers/harness.ts';

it('has the embedded model play an episode of the cube', async () => {
  const files = folder({ 'tasks.jsonl': [{ seed: 1 }] });
  const { code, stderr } = await ng([
    ...['run', 'configs/rubiks_cube.yaml', '--input', files.path('tasks.jsonl'), '--output', files.path('out.jsonl')],
    ...['rubiks_cube.resources_servers.rubiks_cube.max_steps=2', 'responses_create_params.max_output_tokens=48'],
  ]);
  expect(code, stderr).toBe(0);
  const [row] = files.rows('out.jsonl');
  expect(row.is_solved).toBe(false);
  expect(row.response.usage.output_tokens).toBeGreaterThan(0);
  expect(row.traces[0].turns).toHaveLength(row.num_steps);
});
