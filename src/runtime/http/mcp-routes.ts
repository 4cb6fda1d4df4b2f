/** `expose_tools_over_mcp`: a resources server's tools at `/mcp`, as NeMo Gym offers them. */
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Router } from 'express';
import { Failure } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { Call } from '../../contract/links.ts';
import { ToolOutput, type ToolResult } from '../../contract/tool-output.ts';
import type { Fields, ModelResponse } from '../../contract/wire.ts';
import { isRefusal, refusalBody } from '../local/refusal.ts';
import type { LocalResources } from '../local/resources.ts';
import { withBareToolNames } from '../tools.ts';
import { handle } from './incoming.ts';

const TOKEN_HEADER = 'X-NeMo-Gym-Session-Token';
const MOST_CRASHES = 10_000;

export class McpExposure {
  readonly #secret = randomBytes(32);
  /** By session. A client hears of a crash as the policy's error and goes on, so it is `/verify` that must fail. */
  readonly #crashes = new Map<string, Failure>();

  constructor(private readonly server: LocalResources) {}

  /** What `/seed_session` adds to its reply. */
  access(sessionId: string): Fields {
    const headers = { [TOKEN_HEADER]: `${sessionId}.${this.#signature(sessionId)}` };
    return { mcp: { server_name: this.server.name, url_path: '/mcp', transport: 'http', headers } };
  }

  /** An answer as its verifier should see it. Throws if one of its tools crashed. */
  toScore(response: ModelResponse, sessionId = ''): ModelResponse {
    const crash = this.#crashes.get(sessionId);
    if (crash) throw crash;
    return withBareToolNames(response, `mcp__${this.server.name}__`);
  }

  addRoutes(router: Router): void {
    const { name, specs } = this.server;
    const serve = handle(name, async ({ body, call, response }) => {
      const token = response.req.get(TOKEN_HEADER) ?? '';
      const { answerMcp } = await import('../mcp.ts');
      const reply = await answerMcp({ name, specs, call: (tool, args) => this.#call(token, tool, args, call) }, body);
      // The session is the token's, so a client that shares a cookie jar must keep the cookie that it has.
      response.removeHeader('set-cookie');
      response.status(reply.status).type(reply.type).send(reply.body);
    });
    router.post('/mcp', serve);
    router.all('/mcp', (_request, response) => void response.status(405).set('allow', 'POST').end());
  }

  #signature(sessionId: string): string {
    return createHmac('sha256', this.#secret).update(sessionId).digest('hex');
  }

  async #call(token: string, name: string, args: Fields, call: Call): Promise<ToolResult> {
    const [, id, signature] = /^(.+)\.([\da-f]{64})$/.exec(token) ?? [];
    if (!id || !signature || !timingSafeEqual(Buffer.from(signature), Buffer.from(this.#signature(id)))) {
      throw new Error(`send the header ${TOKEN_HEADER}, as /seed_session gave it`);
    }
    const { tools } = this.server;
    const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
    if (!tool) throw new Error(`Unknown tool ${JSON.stringify(name)}. The tools are: ${Object.keys(tools).join(', ')}`);
    try {
      const result = await this.server.invoke(name, tool, args, id, call);
      return result instanceof ToolOutput ? result.result : stringifyJson(result);
    } catch (error) {
      if (isRefusal(error)) throw new Error(stringifyJson(refusalBody(error)));
      if (this.#crashes.size >= MOST_CRASHES) this.#crashes.delete(this.#crashes.keys().next().value as string);
      this.#crashes.set(id, Failure.from(error, 'tool_failed'));
      throw error;
    }
  }
}
