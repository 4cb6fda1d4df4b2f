/** A Node child's side of its life. */
import { writeSync } from 'node:fs';
import type { Graph } from '../../config/graph.ts';
import { Failure, messageOf } from '../../contract/failure.ts';
import { log, sendLogTo } from '../../support/log.ts';
import { redact } from '../../support/secrets.ts';
import { watchForStrayErrors } from '../../support/stray-errors.ts';
import { Runtime, type RuntimeOptions } from '../runtime.ts';
import { CLOSING_MS } from '../sessions/store.ts';
import { type Stall, stallLine } from '../watchdog/stall.ts';
import { watched } from '../watchdog/watchdog.ts';
import type { FromChild, ToChild } from './messages.ts';
import { type PackedGraph, unpackGraph } from './packed-graph.ts';

/** The body of the first question, `start`. The answer is the URL of each server that has one. */
export interface Orders extends Pick<RuntimeOptions, 'use' | 'serve' | 'sessionPrefix'> {
  readonly graph: PackedGraph;
}

export type Handlers = Readonly<Record<string, (body: never, signal: AbortSignal) => unknown>>;

function exitStalled(stall: Stall): never {
  writeSync(2, stallLine(stall));
  process.exit(1);
}

const CANCELLED = new Failure('cancelled', 'the run was stopped before this rollout was scored');

/** Runs the servers that the parent orders, and answers its questions, until it is gone. */
export function answerParent(handlersOf: (runtime: Runtime) => Handlers = () => ({})): void {
  const send = (message: FromChild): unknown => process.send?.(message, undefined, undefined, () => {});
  const running = new Map<number, AbortController>();
  let runtime: Runtime | undefined;
  const start = async ({ graph: packed, ...options }: Orders): Promise<object> => {
    const graph: Graph = watched(await unpackGraph(packed, log), exitStalled, true);
    runtime = await Runtime.start(graph, options);
    Object.assign(handlers, handlersOf(runtime));
    return runtime.urls;
  };
  const handlers: Handlers = { start, ping: () => true };

  process.on('message', async (message: ToChild) => {
    if ('cancel' in message) return running.get(message.cancel)?.abort(CANCELLED);
    const [{ id, method, body }, controller] = [message, new AbortController()];
    running.set(id, controller);
    try {
      send({ id, value: await handlers[method]?.(body as never, controller.signal) });
    } catch (error) {
      send({ id, error: redact(messageOf(error)) });
    }
    running.delete(id);
  });
  sendLogTo((level, text, fields) => send({ level, text: redact(text), fields }));
  watchForStrayErrors(() => process.exit(1));
  // The pipe closes however the parent ends, kill -9 included. Nobody is then left to end what our servers started.
  process.stdin.resume().once('close', async () => {
    setTimeout(() => process.exit(), CLOSING_MS);
    if (process.platform !== 'win32') process.once('exit', () => process.kill(-process.pid, 'SIGKILL'));
    for (const controller of running.values()) controller.abort(CANCELLED);
    await runtime?.close().catch(() => {});
    process.exit();
  });
}
