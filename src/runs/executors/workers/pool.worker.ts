/** The main module of one of the processes that `--workers` starts. */

import { loadGraph } from '../../../config/load.ts';
import { messageOf } from '../../../contract/failure.ts';
import { exitAsOrphan } from '../../../runtime/children/orphaned.ts';
import { tagSessions } from '../../../runtime/local/sessions.ts';
import { seenFromOutside } from '../../../runtime/reach.ts';
import { Runtime } from '../../../runtime/runtime.ts';
import { configureLog, log } from '../../../support/log.ts';
import { watchForStrayErrors } from '../../../support/stray-errors.ts';
import { attempt, localRunner, type Runner, STOPPED } from '../../attempt.ts';
import type { Task } from '../../tasks.ts';
import type { FromWorker, Orders, Question, ToWorker } from './messages.ts';

const running = new Map<number, AbortController>();
let runtime: Runtime | undefined;
let runner: Runner;
let task: Task;

const send = (message: FromWorker): unknown => process.connected && process.send?.(message);

async function start({ source, log: logging, tag, spread, shared, serve }: Orders): Promise<object> {
  await configureLog(logging.level, logging.format);
  log.warnOnce = (warning) => void send({ warning });
  tagSessions(tag);
  const graph = seenFromOutside(await loadGraph(source), shared);
  // The main process holds the config's hosts and ports.
  const servers = new Map([...graph.servers].map(([name, node]) => [name, { ...node, host: '127.0.0.1', port: 0 }]));
  const settings = { ...graph.settings, port_range_low: null, port_range_high: null };
  runtime = await Runtime.start({ ...graph, servers, settings }, { use: spread, serve: serve ? 'used' : undefined });
  runner = localRunner(runtime);
  return runtime.urls;
}

async function answer(question: Question, id: number): Promise<unknown> {
  const reply = (value: unknown): unknown => send({ id, value });
  if (question.kind === 'start') return start(question.orders).then(reply);
  if (question.kind === 'metrics') return (await (runtime as Runtime).metrics()).own.getMetricsAsJSON().then(reply);
  const controller = new AbortController();
  running.set(id, controller);
  task = question.job.task ?? task;
  return attempt(runner, { ...question.job, task }, controller.signal, reply).finally(() => running.delete(id));
}

process.on('message', (message: ToWorker) => {
  const { id } = message;
  if (message.kind === 'cancel') return running.get(id)?.abort(STOPPED);
  answer(message, id).catch((error) => send({ id, error: messageOf(error) }));
});
watchForStrayErrors();
// The channel closes however the parent ends, kill -9 included.
process.once('disconnect', () => exitAsOrphan(runtime));
