import { join } from 'node:path';
import { budgetsOf, type Config, DEFAULT_MODEL } from '../../model_servers/embedded_model/config.ts';
import { ggufPath } from '../../model_servers/embedded_model/weights.ts';
import type { Fields } from '../../src/contract/wire.ts';
import { startMock } from '../../src/models/mock/server.ts';
import { condaProgram, LLAMA_CPP } from '../conda.ts';
import { policyFlags } from '../jobs.ts';
import { freePort, measure, median, NG, Watched } from '../measure.ts';
import { atMost, figure, type Suite } from '../suite.ts';

const ROUNDS = 3;
const EXAMPLE = ['run', 'configs/multichallenge.yaml', '--input', 'dataset:example'];
const REPLY = 'Here is a plan that keeps to what you asked for earlier, one step at a time. '.repeat(5);

/** The Chat requests of `npm start`, recorded before a scripted model, with the embedded model's limits. */
async function recordCalls(scratch: string): Promise<Fields[]> {
  const budgets = budgetsOf({ model: DEFAULT_MODEL } as Config);
  const calls: Fields[] = [];
  const mock = await startMock({
    api: 'chat',
    reply({ text, body: { messages } }) {
      const isJudge = text.includes(REPLY.trim());
      calls.push({ model: 'small', messages, temperature: 0, max_tokens: isJudge ? budgets.judge : budgets.reply });
      return isJudge ? '[[YES]]' : REPLY;
    },
  });
  await measure([...NG, ...EXAMPLE, ...policyFlags(mock.url)], { cwd: scratch }).finally(() => mock.close());
  return calls;
}

interface Timed {
  readonly seconds: number;
  readonly generated: number;
}

/** Posts every call at once to a server that is ready, and then stops it. */
async function timeCalls(server: Watched, url: string, calls: readonly Fields[]): Promise<Timed> {
  const began = performance.now();
  const counts = await Promise.all(
    calls.map(async (call) => {
      const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(call) };
      const reply = await fetch(`${url}/v1/chat/completions`, request);
      if (!reply.ok) throw new Error(`${url} gave ${await reply.text()}`);
      return ((await reply.json()) as { usage: { completion_tokens: number } }).usage.completion_tokens;
    }),
  );
  const seconds = (performance.now() - began) / 1000;
  await server.stop();
  return { seconds, generated: counts.reduce((sum, count) => sum + count, 0) };
}

async function timeOurs(calls: readonly Fields[]): Promise<Timed> {
  const head = `http://127.0.0.1:${await freePort()}`;
  const config = 'model_servers/embedded_model/configs/embedded_model.yaml';
  const server = new Watched([...NG, 'run', config, '--port', new URL(head).port]);
  await server.untilOk(`${head}/readyz`);
  const [{ url }] = (await (await fetch(`${head}/server_instances`)).json()) as [{ url: string }];
  return timeCalls(server, url, calls);
}

async function timeTheirs(calls: readonly Fields[]): Promise<Timed> {
  const [program, port] = [await condaProgram(LLAMA_CPP, 'llama-server'), await freePort()];
  const server = new Watched([program, '--model', await ggufPath(), '--host', '127.0.0.1', '--port', `${port}`]);
  await server.untilOk(`http://127.0.0.1:${port}/health`);
  return timeCalls(server, `http://127.0.0.1:${port}`, calls);
}

const suite: Suite = {
  title: 'The embedded model, beside llama-server',
  method:
    "The calls of npm start, posted all at once at temperature 0, to each side's Chat route. Both have the same " +
    `weights, their own defaults and an empty cache. They take turns ${ROUNDS} times, and the median counts.`,
  async run({ scratch }) {
    const calls = await recordCalls(scratch);
    const [ours, theirs]: [Timed[], Timed[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await timeOurs(calls));
      theirs.push(await timeTheirs(calls));
    }
    const of = (side: readonly Timed[], key: keyof Timed): number => median(side.map((timed) => timed[key]));
    const whole = await measure([...NG, ...EXAMPLE, '--output', join(scratch, 'example.jsonl')]);
    return [
      figure(`${calls.length} calls: ng`, of(ours, 'seconds'), ' s'),
      figure(`${calls.length} calls: llama-server`, of(theirs, 'seconds'), ' s'),
      atMost("  of llama-server's time", of(ours, 'seconds') / of(theirs, 'seconds'), '×', 1.3),
      figure('tokens generated: ng', of(ours, 'generated'), ''),
      figure('tokens generated: llama-server', of(theirs, 'generated'), ''),
      figure("npm start's run, from its launch", whole.wallMs / 1000, ' s'),
      figure('  its peak memory', whole.peakMb, ' MB'),
    ];
  },
};
export default suite;
