import { Failure, ToolError } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { Call, Session } from '../../contract/links.ts';
import { ToolOutput, type ToolResult } from '../../contract/tool-output.ts';
import type { Fields, ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import { onAbort } from '../../support/abort.ts';
import { asToolText, refusalOf } from '../tools.ts';

import { isRefusal, refusalBody } from './refusal.ts';
import type { Handler, LocalResources } from './resources.ts';

/** A rollout's hold on a session of a server in this process. */
export class LocalSession implements Session {
  readonly #unwatch: (() => void) | undefined;

  /** With an `owner`, the session ends when that call does. */
  constructor(
    private readonly server: LocalResources,
    private readonly row: Row,
    private readonly id: string | undefined,
    readonly seeded: Fields,
    owner?: Call,
  ) {
    this.#unwatch = id && owner ? onAbort(owner.signal, () => void server.sessions.close(id)) : undefined;
  }

  async callTool(name: string, args: unknown, call: Call): Promise<string> {
    return asToolText(name, await this.useTool(name, args, call));
  }

  async useTool(name: string, args: unknown, call: Call): Promise<ToolResult> {
    const { tools, specs } = this.server;
    const refusal = refusalOf(name, this.row, specs);
    if (refusal) return refusal;
    try {
      const result = await this.server.invoke(name, tools[name] as Handler, args, this.id, call);
      return result instanceof ToolOutput ? result.result : stringifyJson(result);
    } catch (error) {
      if (isRefusal(error)) return stringifyJson(refusalBody(error));
      throw error;
    }
  }

  async request(route: string, body: unknown, call: Call): Promise<unknown> {
    const { definition, name, tools } = this.server;
    const handler = definition.routes?.[route] ?? tools[route];
    try {
      if (!handler) throw new ToolError('there is no such route');
      const result = await this.server.invoke(route, handler, body, this.id, call);
      return result instanceof ToolOutput ? result.result : result;
    } catch (error) {
      throw isRefusal(error) ? new Failure('tool_failed', `${name} refused /${route}: ${error.message}`) : error;
    }
  }

  verify(response: ModelResponse, call: Call): Promise<Verdict> {
    return this.server.withState(this.id, (state) => this.server.verify(this.row, response, state, call));
  }

  async fork(call: Call): Promise<Session> {
    return new LocalSession(this.server, this.row, (await this.server.fork(this.id, call))?.id, this.seeded, call);
  }

  close(): Promise<void> {
    this.#unwatch?.();
    return this.server.sessions.close(this.id);
  }
}
