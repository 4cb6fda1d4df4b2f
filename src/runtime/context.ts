import { resolve } from 'node:path';
import type { Graph, ServerNode } from '../config/graph.ts';
import type { Settings } from '../config/settings.ts';
import type { CallContext, Definition, SetupContext, StaticContext } from '../contract/define.ts';
import { Failure, messageOf, UsageError } from '../contract/failure.ts';
import type { Call, Host, Linker, Log } from '../contract/links.ts';
import { timeoutSignal, untilAborted } from '../support/abort.ts';
import { findFile } from '../support/paths.ts';
import type { RowPreparer } from './rows/rows.ts';

/** What all the servers and links of one runtime share. */
export interface Wiring extends Host {
  readonly graph: Graph;
  readonly log: Log;
  readonly settings: Settings;
  readonly rows: RowPreparer;
  readonly link: Linker;
  /** Begins each session's id. A worker's is its name, so that a request can be sent to the session's holder. */
  readonly sessionPrefix: string;
  /** The rollouts that have stalled a child process since a time of `performance.now()`. */
  stalledBy(since: number): Promise<readonly string[]>;
}

/** The config is typed `never` here, because only the definition knows its real type. */
export function staticContext({ name, config, folders }: ServerNode, log: Log): StaticContext<never> {
  return { name, config: config as never, log, resolvePath: (path) => findFile(path, folders) ?? resolve(path) };
}

/** A definition running in this process, with its config and the state that its `setup` made. */
export class Instance<D extends Definition> {
  readonly name: string;
  readonly definition: D;
  readonly #context: SetupContext<never>;
  #state: unknown;
  #starting: Promise<void> | undefined;
  protected started = false;

  constructor(
    readonly node: ServerNode,
    readonly wiring: Wiring,
  ) {
    this.name = node.name;
    this.definition = node.definition as D;
    this.#context = { ...staticContext(node, wiring.log), link: wiring.link, host: wiring };
  }

  /** It starts only once. */
  start(): Promise<void> {
    this.#starting ??= this.#setUp();
    return this.#starting;
  }

  async #setUp(): Promise<void> {
    try {
      this.#state = await this.definition.setup?.(this.#context);
      this.started = true;
      await this.afterSetup();
    } catch (error) {
      if (error instanceof UsageError) throw error;
      throw new Failure('agent_run_error', `${this.name} could not start: ${messageOf(error)}`, { fatal: true });
    }
  }

  protected async afterSetup(): Promise<void> {}

  async stop(): Promise<void> {
    const signal = timeoutSignal(this.wiring.settings.tool_timeout_s);
    await untilAborted(
      this.#starting?.catch(() => {}),
      signal,
    );
    if (!this.started) return;
    this.started = false;
    await untilAborted(this.definition.teardown?.(this.#state), signal);
  }

  context(call: Call): CallContext<never, unknown> {
    const { name, config, log, resolvePath, link, host } = this.#context;
    return { name, config, log, resolvePath, link, host, state: this.#state, call };
  }
}
