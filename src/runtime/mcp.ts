/** Serves tools over MCP: Streamable HTTP, stateless, with JSON replies. Loaded on demand. */
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  type Tool,
} from '@modelcontextprotocol/sdk/types.js';
import { messageOf } from '../contract/failure.ts';
import type { ToolResult } from '../contract/tool-output.ts';
import type { ContentPart, Fields, ToolSpec } from '../contract/wire.ts';
import { PACKAGE_VERSION } from '../support/paths.ts';
import { redact } from '../support/secrets.ts';

export interface McpTools {
  readonly name: string;
  readonly specs: readonly ToolSpec[];
  /** The client is told of whatever it throws. */
  call(name: string, args: Fields): Promise<ToolResult>;
}

const HEADERS = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };

function blockOf(part: ContentPart): CallToolResult['content'][number] {
  const [, mimeType, data] = /^data:([^;,]+);base64,(.*)$/s.exec(String(part.image_url)) ?? [];
  if (mimeType && data) return { type: 'image', mimeType, data };
  if (part.image_url) return { type: 'resource_link', name: 'image', uri: String(part.image_url) };
  return { type: 'text', text: part.text ?? JSON.stringify(part) };
}

/** The reply to one POST. */
export async function answerMcp(
  tools: McpTools,
  message: unknown,
): Promise<{ status: number; type: string; body: string }> {
  const server = new Server({ name: tools.name, version: PACKAGE_VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.specs.map(({ name = '', description, parameters }): Tool => {
      return { name, description: description ?? undefined, inputSchema: { ...parameters, type: 'object' } };
    }),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }): Promise<CallToolResult> => {
    try {
      const result = await tools.call(params.name, params.arguments ?? {});
      return { content: typeof result === 'string' ? [{ type: 'text', text: result }] : result.map(blockOf) };
    } catch (error) {
      return { isError: true, content: [{ type: 'text', text: redact(messageOf(error)) }] };
    }
  });
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  try {
    const request = new Request('http://localhost/mcp', { method: 'POST', headers: HEADERS });
    const response = await transport.handleRequest(request, { parsedBody: message ?? null });
    return { status: response.status, type: 'application/json', body: await response.text() };
  } finally {
    await server.close();
  }
}
