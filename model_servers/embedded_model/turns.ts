import {
  type ContentPart,
  Failure,
  type Item,
  inputItems,
  isMessage,
  type ResponseParams,
  stringifyJson,
  type TokenInfo,
  type ToolSpec,
  textOf,
} from 'ng-gym';
import { ANSWER_MARK, CALL_MARK } from './grammar.ts';

/** One message for the chat template. A turn that this model wrote may carry its token ids. */
export interface Turn {
  readonly role: 'system' | 'user' | 'assistant';
  readonly content: string;
  readonly tokens?: TokenInfo;
}

/** The request's function tools. */
export const toolsOf = ({ tools }: ResponseParams): ToolSpec[] =>
  (tools ?? []).filter((tool) => tool.type === 'function' && typeof tool.name === 'string');

/** Many chat templates drop tools, so they are described in the system message instead. */
function describeTools(tools: readonly ToolSpec[]): string {
  const lines = tools.map(({ name, description, parameters }) =>
    [`- ${name}:`, description, `Arguments: ${stringifyJson(parameters ?? {})}`].filter(Boolean).join(' '),
  );
  return [
    'You have these tools:',
    ...lines,
    `To use a tool, reply with: ${CALL_MARK}tool_name {"argument": "value"}`,
    `Once you have what you need, reply with: ${ANSWER_MARK}your answer`,
  ].join('\n');
}

/** The default model never calls a tool from a description alone; it needs to have seen it done. */
const EXAMPLE: readonly Turn[] = [
  { role: 'user', content: 'As an example, with a tool that you no longer have: what time is it in Lima?' },
  { role: 'assistant', content: `${CALL_MARK}read_clock {"place": "Lima"}` },
  { role: 'user', content: 'Result: {"time": "09:30"}' },
  { role: 'assistant', content: `${ANSWER_MARK}It is 09:30 in Lima.` },
];

function plainText(content: string | readonly ContentPart[]): string {
  const other = Array.isArray(content) && content.find((part) => part.text === undefined && part.refusal === undefined);
  if (!other) return textOf(content);
  const message = `the embedded model reads text alone, and the input has a part of type ${other.type}`;
  throw new Failure('provider_refused', message, { status: 400 });
}

function turnOf(item: Item, marked: boolean): Turn | undefined {
  const tokens = item.generation_token_ids ? item : undefined;
  if (isMessage(item)) {
    const content = plainText(item.content);
    if (item.role === 'assistant') return { role: 'assistant', content: (marked ? ANSWER_MARK : '') + content, tokens };
    return { role: item.role === 'user' ? 'user' : 'system', content };
  }
  if (item.type === 'function_call') {
    return { role: 'assistant', content: `${CALL_MARK}${item.name} ${item.arguments}`, tokens };
  }
  if (item.type === 'function_call_output') return { role: 'user', content: `Result: ${plainText(item.output)}` };
  return undefined;
}

/** A request as turns. Neighbours of one role are joined, because many templates demand that roles alternate. */
export function turnsOf(params: ResponseParams): Turn[] {
  const tools = toolsOf(params);
  const given = inputItems(params).flatMap((item) => turnOf(item, tools.length > 0) ?? []);
  if (tools.length > 0) {
    const afterSystem = given.findIndex(({ role }) => role !== 'system');
    given.splice(
      afterSystem < 0 ? given.length : afterSystem,
      0,
      { role: 'system', content: describeTools(tools) },
      ...EXAMPLE,
    );
  }
  if (params.instructions) given.unshift({ role: 'system', content: params.instructions });
  const turns: Turn[] = [];
  for (const turn of given) {
    const last = turns.at(-1);
    if (last?.role !== turn.role || last.tokens || turn.tokens) turns.push(turn);
    else turns[turns.length - 1] = { role: turn.role, content: `${last.content}\n\n${turn.content}` };
  }
  if (turns.length === 0) throw new Failure('provider_refused', 'the input has no message', { status: 400 });
  return turns;
}

/** The tool calls since the user last spoke. */
export function callsSoFar(params: ResponseParams): number {
  const items = inputItems(params);
  const since = items.findLastIndex((item) => isMessage(item) && item.role === 'user');
  return items.slice(since + 1).filter(({ type }) => type === 'function_call').length;
}
