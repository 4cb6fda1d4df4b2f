import type { RequestHandler } from 'express';
import type { Graph, ServerNode } from '../config/graph.ts';
import type { Settings } from '../config/settings.ts';
import type { Definition } from '../contract/define.ts';
import { messageOf, UsageError } from '../contract/failure.ts';
import type { AgentLink, Linker, LinkTypes, Log, Observer } from '../contract/links.ts';
import type { ServerType } from '../contract/refs.ts';
import { suggest } from '../support/nearest.ts';
import type { Instance, Wiring } from './context.ts';
import type { Hosting } from './hosting.ts';
import type { Metrics } from './http/prometheus.ts';
import { LocalAgent } from './local/agent.ts';
import { LocalModel } from './local/model.ts';
import { LocalResources } from './local/resources.ts';
import { reachableFrom } from './reach.ts';
import { nextInLine, RowPreparer } from './rows/rows.ts';

/** Processes that share a runtime's work, and start and end with it. */
export interface Helpers {
  /** Is given the URLs of this process's servers. */
  start(urls: Readonly<Record<string, string>>): Promise<void>;
  /** Takes over a server's requests. */
  relayFor?(node: ServerNode): RequestHandler | undefined;
  /** The metrics of each process. */
  metrics?(): Promise<(readonly object[])[]>;
  close(): Promise<void>;
}

export interface RuntimeOptions {
  /** The servers that are wanted. Those that they refer to start too. The default is every server. */
  readonly use?: readonly string[];
  /** `all` gives each server a URL and starts the head server; `used` gives one to those in `use` alone. */
  readonly serve?: 'all' | 'used';
  /** Further servers to give a URL on loopback. */
  readonly expose?: readonly string[];
  readonly helpers?: Helpers;
  readonly sessionPrefix?: string;
  /** A model server starts when it is first called, so that a policy that is never asked is never loaded. */
  readonly lazyModels?: boolean;
  /** Shared with whatever has already prepared rows for this graph. */
  readonly rows?: RowPreparer;
}

const LOCAL_CLASSES = {
  resources_servers: LocalResources,
  responses_api_agents: LocalAgent,
  responses_api_models: LocalModel,
};

/** A graph's servers, running and linked. */
export class Runtime implements Wiring {
  readonly settings: Settings;
  readonly rows: RowPreparer;
  readonly log: Log;
  readonly sessionPrefix: string;
  sharers = 1;
  observer: Observer | undefined;
  /** The servers that run in this process. */
  readonly instances = new Map<string, Instance<Definition>>();
  #hosting: Hosting | undefined;
  #helpers: Helpers | undefined;
  #metrics: Promise<Metrics> | undefined;

  private constructor(
    readonly graph: Graph,
    { rows = new RowPreparer(graph), sessionPrefix = '' }: RuntimeOptions,
  ) {
    this.settings = graph.settings;
    this.log = graph.log;
    this.rows = rows;
    this.sessionPrefix = sessionPrefix;
  }

  /** Resolves once every server answers. If one cannot start, the others are stopped again. */
  static async start(graph: Graph, options: RuntimeOptions = {}): Promise<Runtime> {
    const runtime = new Runtime(graph, options);
    runtime.#helpers = options.helpers;
    const nodes = reachableFrom(graph, options.use ?? graph.servers.keys());
    try {
      for (const node of nodes) {
        if (node.placement.kind !== 'local' || !node.definition) continue;
        runtime.instances.set(node.name, new LOCAL_CLASSES[node.definition.type](node, runtime));
      }
      // A run within one process needs no HTTP server, and does not load one.
      if (options.serve || options.expose?.length || nodes.some(({ placement }) => placement.kind !== 'local')) {
        const { Hosting } = await import('./hosting.ts');
        runtime.#hosting = new Hosting(runtime, nodes, options);
        await runtime.#hosting.prepare();
      }
      if (graph.settings.judge_cache) {
        const { attachCaches } = await import('./judge-cache.ts');
        attachCaches(graph.settings.judge_cache, nodes, runtime.link, graph.log);
      }
      for (const instance of runtime.instances.values())
        if (!(options.lazyModels && instance instanceof LocalModel)) await instance.start();
      await options.helpers?.start(runtime.urls);
      await runtime.#hosting?.open();
      return runtime;
    } catch (error) {
      await runtime.close();
      throw error;
    }
  }

  readonly link: Linker = <T extends ServerType>({ name }: { readonly name: string }): LinkTypes[T] => {
    const found = this.instances.get(name) ?? this.#hosting?.remotes.get(name);
    if (found) return found as unknown as LinkTypes[T];
    const node = this.graph.servers.get(name);
    const relayed = node?.type === 'environment_servers' && nextInLine(node);
    if (relayed) return this.link(relayed) as LinkTypes[T];
    throw new UsageError(`no server "${name}" is running; ${suggest(name, this.instances.keys())}`);
  };

  agent(name: string): AgentLink {
    return this.link({ type: 'responses_api_agents', name });
  }

  async stalledBy(since: number): Promise<readonly string[]> {
    return (await this.#hosting?.stalledBy(since)) ?? [];
  }

  /** The head server's URL, when serving. */
  get head(): string | undefined {
    return this.#hosting?.headUrl;
  }

  /** The URL of each server that has one. */
  get urls(): Record<string, string> {
    return this.#hosting?.urls() ?? {};
  }

  /** The counting begins when this is first asked for. */
  metrics(): Promise<Metrics> {
    const openSessions = (): [string, number][] => this.#resources.map(({ name, sessions }) => [name, sessions.size]);
    this.#metrics ??= import('./http/prometheus.ts').then(({ createMetrics }) => {
      const metrics = createMetrics({ openSessions, ofWorkers: this.#helpers?.metrics });
      this.observer = metrics;
      return metrics;
    });
    return this.#metrics;
  }

  get #resources(): LocalResources[] {
    return [...this.instances.values()].filter((each) => each instanceof LocalResources);
  }

  node(name: string): ServerNode {
    return this.graph.servers.get(name) as ServerNode;
  }

  async close(): Promise<void> {
    await Promise.all([this.#helpers?.close(), this.#hosting?.stopListening()]);
    await Promise.all(this.#resources.map(({ sessions }) => sessions.shut()));
    await this.#hosting?.close();
    for (const instance of this.instances.values()) {
      await instance
        .stop()
        .catch((error) => this.log.warn(`${instance.name} did not stop cleanly: ${messageOf(error)}`));
    }
  }
}
