import { expect, test, vi } from 'vitest';
import { Trackers } from '../../src/trainers/trackers/trackers.ts';
import { folder } from '../helpers/harness.ts';
import { jsonServer } from './support.ts';

const RUN = { name: 'run', project: 'p', config: { openai: { api_key: 'sk-secret-value', model: 'm' } } };

test('MLflow gets, once it is back, what it missed', async () => {
  const calls = [];
  let down = 1;
  const mlflow = await jsonServer((url, body) => {
    if (down-- > 0) return [503, {}];
    calls.push([url.replace('/api/2.0/', ''), body]);
    if (url.includes('get-by-name')) return [404, {}];
    return { experiment_id: '7', run: { info: { run_id: 'r', artifact_uri: 'mlflow-artifacts:/7/r/artifacts' } } };
  });
  const trackers = new Trackers({ file: folder().path('m.jsonl'), mlflow });
  await trackers.start(RUN);
  trackers.log({ step: 1, metrics: { 'pass@2': 0.5, none: Number.NaN } });
  trackers.log({ step: 2, metrics: { x: 1 }, tables: { rollouts: { columns: ['text'], rows: [['hi']] } } });
  await trackers.close(true);
  const metrics = calls.flatMap(([, body]) => body?.metrics ?? []).map(({ key, value, step }) => [key, value, step]);
  expect(metrics).toEqual([
    ['pass_at_2', 0.5, 1],
    ['x', 1, 2],
  ]);
  expect(calls.slice(-2)).toEqual([
    ['mlflow-artifacts/artifacts/7/r/artifacts/rollouts/step-2.json', { columns: ['text'], data: [['hi']] }],
    ['mlflow/runs/update', expect.objectContaining({ run_id: 'r', status: 'FINISHED' })],
  ]);
  expect(JSON.stringify(calls)).not.toContain('sk-secret-value');
});

test('with both services broken, the local file still has everything', async () => {
  const files = folder();
  vi.stubEnv('NG_WANDB_PYTHON', files.path('no-python'));
  const trackers = new Trackers({
    file: files.path('m.jsonl'),
    wandb: true,
    mlflow: await jsonServer(() => [500, {}]),
  });
  await trackers.start(RUN);
  trackers.log({ step: 1, metrics: { x: 1 } });
  await trackers.close(true);
  expect(files.rows('m.jsonl')).toMatchObject([{ step: 1, metrics: { x: 1 } }]);
});
