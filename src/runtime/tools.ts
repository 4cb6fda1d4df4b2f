/** The rules on tool calls that hold on every kind of link. */

import { isDeepStrictEqual } from 'node:util';
import type { Tool } from '../contract/define.ts';
import { Failure } from '../contract/failure.ts';
import { isFunctionCall, textOf } from '../contract/items.ts';
import { isObject, parseJson } from '../contract/json.ts';
import type { Call, ResourcesLink, Session } from '../contract/links.ts';
import type { ToolResult } from '../contract/tool-output.ts';
import type { FunctionCallItem, ModelResponse, Row, ToolSpec, Verdict } from '../contract/wire.ts';
import { isTooDeep, LIMITS } from '../support/limits.ts';

/** Routes that belong to the runtime, and so can never be tools. */
export const RESERVED_ROUTES: ReadonlySet<string> = new Set([
  ...['verify', 'seed_session', 'close_session', 'fork_session', 'aggregate_metrics', 'reverify_mode', 'mcp'],
  ...['health', 'healthz', 'livez', 'readyz', 'metrics'],
]);

const toolError = (error: string): string => JSON.stringify({ error });

/** Whether a tool could have this name. */
export const isToolName = (name: string): boolean =>
  /^\w[\w.-]*$/.test(name) && !RESERVED_ROUTES.has(name.toLowerCase());

/** Tools as a request offers them. */
export function toolSpecs(tools: Readonly<Record<string, Tool<never, never>>> = {}): ToolSpec[] {
  return Object.entries(tools).map(([name, { parameters, description }]) => ({
    type: 'function',
    name,
    ...(description && { description }),
    parameters: JSON.parse(JSON.stringify(parameters)),
    strict: false,
  }));
}

/** The row with these tools, unless it lists its own. */
export function withTools(row: Row, tools: readonly ToolSpec[]): Row {
  const params = row.responses_create_params;
  return params.tools || tools.length === 0 ? row : { ...row, responses_create_params: { ...params, tools } };
}

/**
 * What the policy is told if it may not call this tool: one that its row does not declare, or that is not among the
 * server's `tools`, where those are known.
 */
export function refusalOf(name: string, row: Row, tools: readonly ToolSpec[] | undefined): string | undefined {
  const isTool = (each: string | undefined): each is string =>
    each !== undefined && isToolName(each) && (!tools || tools.some((tool) => tool.name === each));
  const declared = row.responses_create_params.tools ?? [];
  if (isTool(name) && declared.some((tool) => tool.name === name)) return undefined;
  const names = declared.map((tool) => tool.name).filter(isTool);
  return toolError(`Unknown tool ${JSON.stringify(name)}. The tools are: ${names.join(', ') || 'none'}`);
}

export function toolTimeout(server: string, name: string, seconds: number): Failure {
  return new Failure('agent_timeout', `the tool ${name} of ${server} did not return in ${seconds} s (tool_timeout_s)`);
}

/** A result for a caller that takes only text. An image is never dropped in silence. */
export function asToolText(name: string, result: ToolResult): string {
  if (typeof result === 'string' || result.every((part) => part.text !== undefined)) return textOf(result);
  throw new Failure(
    'agent_run_error',
    `${name} gave an image to an agent that takes only text; have it call toolResult`,
  );
}

/**
 * Runs one of the model's calls, and gives what the model sees next: text, or content parts. Arguments that are no
 * JSON object are the model's fault: it is told, and nothing runs.
 */
export async function toolResult(session: Session, item: FunctionCallItem, call: Call): Promise<ToolResult> {
  let args: unknown;
  try {
    // Some endpoints give a call without arguments as an empty string.
    args = item.arguments.trim() === '' ? {} : parseJson(item.arguments);
  } catch (error) {
    return toolError(`Invalid tool call arguments: ${(error as Error).message}`);
  }
  if (!isObject(args)) return toolError('Invalid tool call arguments: they must be a JSON object');
  if (isTooDeep(args)) return toolError(`Invalid tool call arguments: they nest more than ${LIMITS.depth} levels deep`);
  return session.useTool ? session.useTool(item.name, args, call) : session.callTool(item.name, args, call);
}

/** As `toolResult`, for an agent that takes only text. */
export async function runToolCall(session: Session, item: FunctionCallItem, call: Call): Promise<string> {
  return asToolText(item.name, await toolResult(session, item, call));
}

/** An answer without the prefix that an MCP client gives the names of a server's tools. */
export function withBareToolNames(response: ModelResponse, prefix: string): ModelResponse {
  const output = response.output.map((item) =>
    isFunctionCall(item) && item.name.startsWith(prefix) ? { ...item, name: item.name.slice(prefix.length) } : item,
  );
  return { ...response, output };
}

function sameOutput(first: ToolResult, second: ToolResult): boolean {
  const imagesIn = (result: ToolResult): unknown[] =>
    typeof result === 'string' ? [] : result.flatMap((part) => part.image_url ?? []);
  if (!isDeepStrictEqual(imagesIn(first), imagesIn(second))) return false;
  const [a, b] = [textOf(first), textOf(second)];
  try {
    return a === b || JSON.stringify(JSON.parse(a)) === JSON.stringify(JSON.parse(b));
  } catch {
    return false;
  }
}

/** Verifies a stored answer on a new session, if running its tool calls again gives the outputs that it recorded. */
export async function replayAndVerify(
  link: ResourcesLink,
  row: Row,
  response: ModelResponse,
  call: Call,
): Promise<Verdict | undefined> {
  const session = await link.open(row, call);
  try {
    const pending: FunctionCallItem[] = [];
    for (const item of response.output) {
      if (isFunctionCall(item)) pending.push(item);
      if (item.type !== 'function_call_output') continue;
      const index = pending.findIndex(({ call_id }) => call_id === item.call_id);
      const [made] = index < 0 ? [] : pending.splice(index, 1);
      if (!made || !sameOutput(await toolResult(session, made, call), item.output)) return undefined;
    }
    // Only a cut-off turn leaves calls that never ran. Any other answer was not made by running its tools.
    return pending.length > 0 && !response.incomplete_details ? undefined : await session.verify(response, call);
  } finally {
    await session.close();
  }
}
