/** The rules on tool calls that hold on every kind of link. */
import type { ResourcesDefinition } from '../contract/define.ts';
import { Failure } from '../contract/failure.ts';
import { isFunctionCall, textOf } from '../contract/items.ts';
import { isObject, parseJson } from '../contract/json.ts';
import type { Call, ResourcesLink, Session } from '../contract/links.ts';
import type { FunctionCallItem, ModelResponse, Row, Verdict } from '../contract/wire.ts';

/** Routes that belong to the runtime, and so can never be tools. */
export const RESERVED_ROUTES: ReadonlySet<string> = new Set([
  ...['verify', 'seed_session', 'close_session', 'fork_session', 'aggregate_metrics', 'reverify_mode', 'mcp'],
  ...['health', 'healthz', 'livez', 'readyz', 'metrics'],
]);

const toolError = (error: string): string => JSON.stringify({ error });

/** What the policy is told if it may not call this tool: one that its row does not declare, or that is no tool. */
export function refusalOf(name: string, row: Row, definition: ResourcesDefinition | undefined): string | undefined {
  const isTool = (each: string | undefined): each is string =>
    each !== undefined &&
    /^\w[\w.-]*$/.test(each) &&
    !RESERVED_ROUTES.has(each.toLowerCase()) &&
    (!definition || Object.hasOwn(definition.tools ?? {}, each));
  const declared = row.responses_create_params.tools ?? [];
  if (isTool(name) && declared.some((tool) => tool.name === name)) return undefined;
  const names = declared.map((tool) => tool.name).filter(isTool);
  return toolError(`Unknown tool ${JSON.stringify(name)}. The tools are: ${names.join(', ') || 'none'}`);
}

export function toolTimeout(server: string, name: string, seconds: number): Failure {
  return new Failure('agent_timeout', `the tool ${name} of ${server} did not return in ${seconds} s (tool_timeout_s)`);
}

/**
 * Runs one of the model's calls, and gives the text that the model sees next. Arguments that are no JSON object are
 * the model's fault: it is told, and nothing runs.
 */
export async function runToolCall(session: Session, item: FunctionCallItem, call: Call): Promise<string> {
  let args: unknown;
  try {
    // Some endpoints give a call without arguments as an empty string.
    args = item.arguments.trim() === '' ? {} : parseJson(item.arguments);
  } catch (error) {
    return toolError(`Invalid tool call arguments: ${(error as Error).message}`);
  }
  if (!isObject(args)) return toolError('Invalid tool call arguments: they must be a JSON object');
  return session.callTool(item.name, args, call);
}

function sameOutput(a: string, b: string): boolean {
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
      if (!made || !sameOutput(await runToolCall(session, made, call), textOf(item.output))) return undefined;
    }
    // Only a cut-off turn leaves calls that never ran. Any other answer was not made by running its tools.
    return pending.length > 0 && !response.incomplete_details ? undefined : await session.verify(response, call);
  } finally {
    await session.close();
  }
}
