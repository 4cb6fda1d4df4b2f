/** One rollout's connection to one MCP server. */
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import {
  CallToolResultSchema,
  ErrorCode,
  type JSONRPCMessage,
  McpError,
  type Tool,
} from '@modelcontextprotocol/sdk/types.js';
import {
  type ContentPart,
  Failure,
  type Fields,
  imagePart,
  messageOf,
  ToolError,
  type ToolOutput,
  toolContent,
  toolText,
} from 'ng-gym';
import { type JsonLaunch, type JsonProgram, startJsonProgram, type Workspace } from 'ng-gym/workspace';
import type { Server } from './config.ts';

/** The runtime holds a tool's deadline, by the call's signal. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const START_MS = 120_000;
const CLOSE_MS = 5000;

class WorkspaceTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  /** Why its program ended, once it has. */
  ending = '';
  #program: JsonProgram | undefined;

  constructor(
    private readonly workspace: Workspace,
    private readonly launch: JsonLaunch,
  ) {}

  async start(): Promise<void> {
    this.#program = startJsonProgram(this.workspace, this.launch, (message) =>
      this.onmessage?.(message as JSONRPCMessage),
    );
    const ending = this.#program.ended.then(
      ({ exitCode, stderr }) => `it exited with status ${exitCode}: ${stderr}`,
      messageOf,
    );
    void ending.then((why) => {
      this.ending = why;
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#program?.send(message);
  }

  /** The program ends with its workspace. */
  async close(): Promise<void> {
    this.onclose?.();
  }
}

type Block = ReturnType<typeof CallToolResultSchema.parse>['content'][number];

function partOf(block: Block): string | ContentPart {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return `${block.name}: ${block.uri}`;
  const { mimeType = 'unknown', ...content } = block.type === 'resource' ? block.resource : block;
  if ('text' in content) return content.text;
  const data = 'blob' in content ? content.blob : content.data;
  return mimeType.startsWith('image/')
    ? imagePart(`data:${mimeType};base64,${data}`)
    : `[content of type ${mimeType}, which cannot be shown]`;
}

export class Connection {
  readonly #client = new Client({ name: 'ng', version: '1' });
  readonly #transport: WorkspaceTransport | StreamableHTTPClientTransport;

  constructor(
    readonly name: string,
    { url, headers }: Server,
    stdio?: { readonly workspace: Workspace; readonly launch: JsonLaunch },
  ) {
    this.#transport = stdio
      ? new WorkspaceTransport(stdio.workspace, stdio.launch)
      : new StreamableHTTPClientTransport(new URL(url as string), { requestInit: { headers } });
  }

  async open(): Promise<void> {
    await this.#client.connect(this.#transport, { timeout: START_MS }).catch((error) => this.#fail(error));
  }

  async tools(cursor?: string): Promise<Tool[]> {
    const { tools, nextCursor } = await this.#client.listTools({ cursor }).catch((error) => this.#fail(error));
    return nextCursor ? [...tools, ...(await this.tools(nextCursor))] : tools;
  }

  /** Throws `ToolError` for what the server refuses, and a `Failure` if it does not answer. */
  async call(name: string, args: Fields, signal: AbortSignal): Promise<ToolOutput> {
    // The SDK never takes its listener off a signal.
    const options = { signal: AbortSignal.any([signal]), timeout: NO_TIMEOUT_MS };
    const { content, structuredContent, isError } = await this.#client
      .request({ method: 'tools/call', params: { name, arguments: args } }, CallToolResultSchema, options)
      .catch((error) => {
        if (error instanceof McpError && error.code === ErrorCode.InvalidParams) throw new ToolError(error.message);
        return this.#fail(error);
      });
    const parts = content.length === 0 && structuredContent ? [JSON.stringify(structuredContent)] : content.map(partOf);
    const texts = parts.filter((part) => typeof part === 'string');
    if (isError) throw new ToolError(texts.join('\n'));
    return texts.length === parts.length ? toolText(texts.join('\n')) : toolContent(...parts);
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => void this.#client.close(), CLOSE_MS);
    if ('terminateSession' in this.#transport) await this.#transport.terminateSession().catch(() => {});
    clearTimeout(timer);
    await this.#client.close();
  }

  #fail(error: unknown): never {
    const why = ('ending' in this.#transport && this.#transport.ending) || messageOf(error);
    throw new Failure('tool_failed', `the MCP server ${this.name} failed: ${why}`);
  }
}
