import type { RequestListener } from 'node:http';
import type { Router } from 'express';
import type { ServerNode } from '../config/graph.ts';
import type { LinkTypes } from '../contract/links.ts';
import type { ServerType } from '../contract/refs.ts';
import { type Address, type Listener, listen, urlOf } from '../support/http/listen.ts';
import { launchOf } from './children/launch.ts';
import { Supervisor } from './children/supervisor.ts';
import { agentRoutes } from './http/agent-routes.ts';
import { createApp } from './http/app.ts';
import { checkExposure, tokenOf } from './http/guard.ts';
import { headRoutes } from './http/head-routes.ts';
import { modelRoutes } from './http/model-routes.ts';
import { openApiOf } from './http/openapi.ts';
import { resourcesRoutes } from './http/resources-routes.ts';
import { LocalModel } from './local/model.ts';
import { LocalResources } from './local/resources.ts';
import { reachableFrom } from './reach.ts';
import { RemoteAgent } from './remote/agent.ts';
import { RemoteModel } from './remote/model.ts';
import { Peer, type Supervised } from './remote/peer.ts';
import { RemoteResources } from './remote/resources.ts';
import type { Runtime, RuntimeOptions } from './runtime.ts';
import { CLOSING_MS } from './sessions/store.ts';

const LOOPBACK = '127.0.0.1';

const hasOwnProcess = ({ placement }: ServerNode): boolean =>
  placement.kind === 'process' || placement.kind === 'python';

function* portsBetween(low: number, high: number): Iterable<number> {
  const count = high - low + 1;
  const start = Math.floor(Math.random() * count);
  for (let step = 0; step < count; step++) yield low + ((start + step) % count);
}

/** Everything of a runtime that involves HTTP: its listeners, its child processes and its links to other processes. */
export class Hosting {
  readonly remotes = new Map<string, LinkTypes[ServerType]>();
  readonly #addresses = new Map<string, Address>();
  readonly #listeners: Listener[] = [];
  readonly #children = new Map<string, Supervisor>();
  readonly #peers: Peer[] = [];
  #head: Listener | undefined;
  #ready = false;
  #opened: () => void = () => {};
  /** Requests wait for this, so that none meets a server whose `setup` has not run. */
  readonly #open = new Promise<void>((resolve) => {
    this.#opened = resolve;
  });

  constructor(
    private readonly runtime: Runtime,
    private readonly nodes: readonly ServerNode[],
    private readonly options: RuntimeOptions,
  ) {}

  get headUrl(): string | undefined {
    return this.#head?.url;
  }

  urls(): Record<string, string> {
    const urls: Record<string, string> = {};
    for (const { name, placement } of this.nodes) {
      const address = this.#addresses.get(name);
      if (address) urls[name] = placement.kind === 'url' ? placement.url : urlOf(address);
    }
    return urls;
  }

  /** Binds the ports, starts the children and makes the links. */
  async prepare(): Promise<void> {
    const { graph } = this.runtime;
    if (this.options.serve === 'all') await this.#listenAsHead();
    const wanted = new Set(this.nodes.filter(hasOwnProcess).flatMap(({ refs }) => refs.map(({ name }) => name)));
    for (const name of this.options.serve === 'used' ? (this.options.use ?? []) : []) wanted.add(name);
    for (const name of this.options.expose ?? []) wanted.add(name);
    const held: Listener[] = [];
    for (const node of this.nodes) {
      if (node.placement.kind === 'url') {
        const { hostname, port, protocol } = new URL(node.placement.url);
        this.#addresses.set(node.name, { host: hostname, port: Number(port || (protocol === 'https:' ? 443 : 80)) });
      } else if (hasOwnProcess(node)) held.push(await this.#bind(node));
      else if (this.options.serve === 'all' || wanted.has(node.name)) await this.#bind(node);
    }
    const launches = [];
    for (const node of this.nodes.filter(hasOwnProcess)) launches.push(await launchOf(node, graph, this.#addresses));
    // A child's port is held until the last moment, and then handed over.
    await Promise.all(held.map((listener) => listener.close()));
    for (const launch of launches) this.#children.set(launch.name, new Supervisor(launch));
    for (const node of this.nodes) if (node.placement.kind !== 'local') this.remotes.set(node.name, this.#remote(node));
  }

  /** Waits for the children, then lets requests in. */
  async open(): Promise<void> {
    await Promise.all([...this.#children.values()].map((child) => child.ready()));
    this.#ready = true;
    // Counting starts before the first request is served, and after the launch that it would have slowed.
    setImmediate(() => (this.options.serve ? this.runtime.metrics() : Promise.resolve()).finally(this.#opened));
  }

  /** The rollouts that have stalled a child since a time of `performance.now()`. */
  async stalledBy(since: number): Promise<string[]> {
    return (await Promise.all([...this.#children.values()].map((child) => child.stalledBy(since)))).flat();
  }

  /** Ends the requests in flight, and with them their rollouts. */
  async stopListening(): Promise<void> {
    await Promise.all(this.#listeners.map((listener) => listener.close()));
  }

  async close(): Promise<void> {
    const holders = [...this.remotes.values()].filter((link) => link instanceof RemoteResources);
    await Promise.all(holders.map(({ pending }) => pending.drain(CLOSING_MS)));
    await Promise.all([...this.#children.values()].map((child) => child.stop()));
    await Promise.all(this.#peers.map((peer) => peer.close()));
  }

  async #listenAsHead(): Promise<void> {
    const { graph, settings } = this.runtime;
    const host = settings.head_server.host ?? settings.default_host;
    checkExposure(host, settings);
    const pidOf = (name: string): number | undefined =>
      graph.servers.get(name)?.placement.kind === 'local' ? process.pid : this.#children.get(name)?.child.pid;
    const directory = { graph, addresses: this.#addresses, head: () => this.#head, pidOf };
    const app = createApp({
      host,
      settings,
      log: graph.log,
      metrics: () => this.runtime.metrics(),
      routes: (router) => headRoutes(router, directory),
      isReady: () => this.#ready,
    });
    this.#head = await listen(app, host, [settings.head_server.port], '--port (0 picks a free one)');
    this.#listeners.push(this.#head);
  }

  /** Only a served graph uses the config's hosts and ports. Otherwise two runs of one config would collide. */
  async #bind(node: ServerNode): Promise<Listener> {
    const { settings } = this.runtime;
    const { port_range_low: low, port_range_high: high } = settings;
    const serving = this.options.serve !== undefined;
    const host = serving ? (node.host ?? settings.default_host) : LOOPBACK;
    checkExposure(host, settings);
    const free = low || high ? portsBetween(low ?? 10_001, high ?? 20_000) : [0];
    const ports = serving && node.port ? [node.port] : free;
    const handler = hasOwnProcess(node) ? () => {} : this.#handler(node, host);
    const listener = await listen(handler, host, ports, `the port of ${node.name}`);
    this.#listeners.push(listener);
    this.#addresses.set(node.name, { host, port: listener.port });
    return listener;
  }

  /** The app is made on the first request, when every link exists. */
  #handler(node: ServerNode, host: string): RequestListener {
    const { name, type } = node;
    const { runtime } = this;
    const routes = (router: Router): void => {
      const server = runtime.link({ type, name });
      const relay = this.options.helpers?.relayFor?.(node);
      router.get('/openapi.json', (_request, response) => void response.json(openApiOf(runtime.graph, node)));
      if (relay) router.use(relay);
      else if (server instanceof LocalResources) resourcesRoutes(router, server);
      else if (server instanceof LocalModel) modelRoutes(router, server);
      else agentRoutes(router, name, runtime.agent(name), runtime);
    };
    let app: RequestListener | undefined;
    return (request, response) => {
      if (app) return app(request, response);
      void this.#open.then(() => {
        app ??= createApp({
          host,
          settings: runtime.settings,
          log: runtime.log,
          metrics: () => runtime.metrics(),
          routes,
        });
        app(request, response);
      });
    };
  }

  /**
   * A Python agent does not notice when a server behind it restarts and loses its sessions, and would go on to score
   * an empty one. So a rollout of that agent fails if any child behind it has exited meanwhile.
   */
  #supervised(node: ServerNode): Supervised | undefined {
    const own = this.#children.get(node.name);
    if (node.placement.kind !== 'python' || node.type !== 'responses_api_agents') return own;
    const behind = reachableFrom(this.runtime.graph, [node.name]).flatMap(({ name }) => this.#children.get(name) ?? []);
    return {
      get generation(): number {
        return behind.reduce((sum, child) => sum + child.generation, 0);
      },
      ready: async () => void (await Promise.all(behind.map((child) => child.ready()))),
      settled: () => Promise.race(behind.map((child) => child.settled())),
    };
  }

  #remote(node: ServerNode): LinkTypes[ServerType] {
    const { name, type, placement } = node;
    const given = placement.kind === 'url' ? placement : undefined;
    const url = given?.url ?? urlOf(this.#addresses.get(name) as Address);
    const token = given ? given.token : tokenOf(this.runtime.settings);
    const peer = new Peer({ name, url, token, process: this.#supervised(node) });
    this.#peers.push(peer);
    if (type === 'responses_api_models') return new RemoteModel(peer, node.impl);
    return type === 'resources_servers'
      ? new RemoteResources(node, this.runtime, peer)
      : new RemoteAgent(node, this.runtime, peer);
  }
}
