import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../src/support/python-environment.ts';
import { WANDB } from '../../src/trainers/trackers/wandb.ts';
import { folder, mock, ng } from '../helpers/harness.ts';
import { halfRight, SUMS } from '../trainers/support.ts';
import { askPython } from './support/atropos.ts';

/** An offline run is a 7-byte header, and then LevelDB log records in blocks of 32 KiB. */
const SCRIPT = `
import glob, json, struct, sys
from wandb.proto.wandb_internal_pb2 import Record
(path,) = glob.glob(json.load(sys.stdin) + "/wandb/offline-run-*/run-*.wandb")
data, at, whole, history = open(path, "rb").read(), 7, b"", {}
while at + 7 <= len(data):
    if -at % 32768 in range(1, 7):
        at += -at % 32768
        continue
    _, length, kind = struct.unpack_from("<IHB", data, at)
    whole += data[at + 7 : at + 7 + length]
    at += 7 + length
    if kind in (1, 4):
        for item in Record.FromString(whole).history.item:
            history[item.key or ".".join(item.nested_key)] = json.loads(item.value_json)
        whole = b""
print(json.dumps({"history": history, "has_key": b"sk-not-for-wandb" in data}))
`;

test('an offline W&B run holds the metrics and the table', async () => {
  const python = await pythonEnvironment(WANDB);
  const [model, files] = [await mock(halfRight), folder({ 'sums.jsonl': SUMS })];
  const args = 'atropos process configs/math.yaml -i sums.jsonl --env.total_steps 2 --env.use_wandb true';
  const policy = [...model.flags, '--openai.server_type', 'vllm', '--openai.api_key', 'sk-not-for-wandb'];
  const folders = ['WANDB_DIR', 'WANDB_DATA_DIR', 'WANDB_CACHE_DIR'].map((name) => [name, files.path()]);
  const env = { WANDB_MODE: 'offline', WANDB_ERROR_REPORTING: 'false', ...Object.fromEntries(folders) };
  expect(await ng([...args.split(' '), ...policy], { cwd: files.path(), env })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^sums.jsonl: prompt from .*\n$/),
  });
  const { history, has_key } = await askPython(python, SCRIPT, files.path());
  expect(history).toMatchObject({
    _step: 2,
    'train/percent_correct': 0.5,
    'train/completion_lengths': 16,
    'train/math/effective/policy/avg@4': 0.5,
    'train/rollouts.nrows': 2,
  });
  expect(has_key).toBe(false);
});
