/**
 * Code that never yields stops every deadline and signal handler of its process. A thread notices that, and breaks
 * into the main thread through the inspector. Only our own programs use this, since it ends the process.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { closeSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import type { Graph, ServerNode } from '../../config/graph.ts';
import type { Definition } from '../../contract/define.ts';
import type { Call } from '../../contract/links.ts';
import { builtFile } from '../../support/paths.ts';
import { INTERRUPT, type Stall, TICK_MS, type WatchOrders } from './stall.ts';

/** A short `tool_timeout_s` is no reason to end a slow verifier. */
const LEAST_TOOL_S = 30;
/** Loading a data set may rightly take long. */
const SETUP_S = 600;

interface Running {
  readonly server: string;
  readonly hook: string;
  readonly rollout: string | undefined;
}

type Hook = (...args: unknown[]) => unknown;
type Wrap = (hook: string, run: Hook) => Hook;

const wrapTools = (tools: object, wrap: Wrap): object =>
  Object.fromEntries(Object.entries(tools).map(([name, run]) => [name, Object.assign(wrap(name, run), run)]));

function wrapHooks(definition: Definition, wrap: Wrap): Definition {
  const hooks = Object.entries(definition).map(([key, value]) => {
    if (value && (key === 'tools' || key === 'routes')) return [key, wrapTools(value, wrap)];
    if (typeof value !== 'function') return [key, value];
    const run = wrap(key, value.bind(definition));
    return [key, key === 'findTools' ? async (context: unknown) => wrapTools(Object(await run(context)), wrap) : run];
  });
  return Object.fromEntries(hooks);
}

/** The graph, with the user's own servers watched. `exit` reports a stall, and ends the process. */
export function watched(graph: Graph, exit: (stall: Stall) => never, isChild = false): Graph {
  const { rollout_timeout_s, tool_timeout_s, stall_timeout_s } = graph.settings;
  const running = new AsyncLocalStorage<Running>();
  const beats = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const beat = (): unknown => Atomics.add(beats, 0, 1);
  const own = [...graph.servers.values()].filter(({ file, placement }) => file && placement.kind === 'local');

  const interrupt = (beatSeen: number, seconds: number): void => {
    const now = running.getStore();
    if (!now || beats[0] !== beatSeen || (now.hook === 'setup' && seconds < SETUP_S)) return;
    // Or else Node would add that it is waiting for the debugger.
    process.once('exit', () => closeSync(2));
    exit({ ...now, seconds });
  };
  const start = (): void => {
    Object.assign(globalThis, { [INTERRUPT]: interrupt });
    setInterval(beat, TICK_MS).unref();
    const workerData: WatchOrders = {
      beats,
      cpuSeconds: stall_timeout_s,
      seconds: Math.min(rollout_timeout_s, Math.max(tool_timeout_s, LEAST_TOOL_S)),
      servers: own.map(({ name }) => name),
      parent: isChild ? process.ppid : undefined,
    };
    new Worker(builtFile('src/runtime/watchdog/watchdog.worker.ts'), { workerData }).unref();
  };
  let started = false;
  const watch = (node: ServerNode): [string, ServerNode] => {
    const wrap: Wrap =
      (hook, run) =>
      (...args) => {
        if (!started) start();
        started = true;
        beat();
        const rollout = (args.at(-1) as { call?: Call } | undefined)?.call?.id;
        return running.run({ server: node.name, hook, rollout }, run, ...args);
      };
    return [node.name, { ...node, definition: wrapHooks(node.definition as Definition, wrap) }];
  };
  return { ...graph, servers: new Map([...graph.servers, ...own.map(watch)]) };
}
