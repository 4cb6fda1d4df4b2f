import { BadRow } from '../../contract/failure.ts';
import { textOf } from '../../contract/items.ts';
import { isObject } from '../../contract/json.ts';
import type { ContentPart, Fields } from '../../contract/wire.ts';
import { asText, cellText, parseStructure } from './cell.ts';

const PROMPT_COLUMNS = ['messages', 'prompt', 'question', 'problem', 'input'];
const SHAREGPT_ROLES: Readonly<Record<string, string>> = { human: 'user', gpt: 'assistant' };

const isGiven = (value: unknown): boolean => value !== undefined && value !== null && value !== '';
const isTurn = (value: unknown): value is Fields =>
  isObject(value) && (isGiven(value.role) || isGiven(value.type) || isGiven(value.from));
/** Parquet gives every struct all the fields of its column, with null for those that it lacks. */
const withoutNulls = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
const decoded = (value: unknown): unknown => (typeof value === 'string' ? (parseStructure(value) ?? value) : value);
const hasText = (value: unknown): boolean => isGiven(typeof value === 'string' ? value.trim() : value);

/** Refuses text that opens a list of objects, whose first key is one of those given, and that could not be decoded. */
function refuseTorn(name: string, value: unknown, keys: RegExp): void {
  if (typeof value !== 'string' || !keys.test(/^\s*\[\s*\{\s*["'](\w+)["']\s*:/.exec(value)?.[1] ?? '')) return;
  throw new BadRow(`"${name}" begins as a list that cannot be read, so it may be cut off; save it again as JSON`);
}

/** A column's value, whatever the case of its name: spreadsheets write `Question`. */
function column(record: Fields, name: string): unknown {
  return name in record ? record[name] : record[Object.keys(record).find((key) => key.toLowerCase() === name) ?? name];
}

function partOf(part: unknown): unknown {
  if (typeof part === 'string') return { type: 'input_text', text: part };
  if (!isObject(part)) return part;
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type !== 'image_url') return part;
  const image = isObject(part.image_url) ? part.image_url : { url: part.image_url };
  return { type: 'input_image', image_url: image.url, detail: image.detail ?? 'auto' };
}

function callOf(call: unknown, fallbackId: string): Fields {
  const outer = isObject(call) ? call : {};
  const { name, arguments: args } = isObject(outer.function) ? outer.function : outer;
  if (typeof name !== 'string') throw new BadRow('a tool call in the messages has no name; give it function.name');
  return { type: 'function_call', call_id: outer.id ?? fallbackId, name, arguments: asText(args ?? {}) };
}

/** Chat messages as Responses items. Items that are already in that form pass through. */
function itemsOf(turns: readonly Fields[]): Fields[] {
  const items: Fields[] = [];
  // Chat templates leave ids out, and answer the calls in order.
  let unanswered: unknown[] = [];
  for (const [index, given] of turns.entries()) {
    const turn = withoutNulls(given);
    if (turn.type !== undefined && (turn.role === undefined || turn.type === 'message')) {
      items.push(turn);
      continue;
    }
    const role = turn.role ?? SHAREGPT_ROLES[String(turn.from)] ?? turn.from;
    const said = turn.content ?? turn.value;
    const parts = Array.isArray(said) ? (said.map(partOf) as ContentPart[]) : undefined;
    const text = parts ? textOf(parts) : asText(said ?? '');
    if (role === 'tool' || role === 'function') {
      const id = turn.tool_call_id ?? unanswered[0];
      if (id === undefined) throw new BadRow(`message ${index + 1} is a tool's result with no call; add tool_call_id`);
      unanswered = unanswered.filter((other) => other !== id);
      items.push({ type: 'function_call_output', call_id: id, output: text });
      continue;
    }
    const asked = [decoded(turn.tool_calls || turn.function_call || [])].flat();
    const calls = asked.map((call, at) => callOf(call, `call_${index}_${at}`));
    if (said === undefined && role !== 'assistant') throw new BadRow(`message ${index + 1} has no content; add it`);
    if (text !== '' || calls.length === 0) items.push({ role, content: parts && role !== 'assistant' ? parts : text });
    items.push(...calls);
    unanswered = calls.map((call) => call.call_id);
  }
  return items;
}

function toolOf(tool: unknown): unknown {
  if (!isObject(tool) || (isGiven(tool.type) && tool.type !== 'function')) return tool;
  const { parameters, ...rest } = withoutNulls(isObject(tool.function) ? tool.function : tool);
  return { strict: false, ...rest, type: 'function', parameters: decoded(parameters) ?? null };
}

function toolsOf(record: Fields): Fields {
  const given = decoded(column(record, 'tools'));
  refuseTorn('tools', given, /./);
  // Hub data sets keep each tool as JSON text, since their parameters differ in shape. Bare names describe no tool.
  const tools = Array.isArray(given) ? given.map(decoded) : [];
  if (!tools.some(isObject)) return {};
  const odd = tools.findIndex((tool) => !isObject(tool));
  if (odd >= 0) throw new BadRow(`tool ${odd + 1} is not an object; write it as {"name": …, "parameters": …}`);
  return { tools: tools.map(toolOf) };
}

function inputOf(name: string, value: unknown): Fields[] | undefined {
  const list = name === 'messages' || name === 'prompt' ? decoded(value) : value;
  if (name === 'messages') refuseTorn(name, list, /./);
  // A prompt may also quote a whole list, and go on in words.
  if (name === 'prompt' && typeof list === 'string' && !/\}\s*\]/.test(list))
    refuseTorn(name, list, /^(?:role|content|from)$/);
  if (Array.isArray(list) && list.length > 0 && list.every(isTurn)) return itemsOf(list);
  if (name === 'messages') {
    // Another column would give a prompt without the conversation.
    const odd = Array.isArray(list) && list.some(isTurn) ? list.findIndex((turn) => !isTurn(turn)) : -1;
    if (odd >= 0) throw new BadRow(`message ${odd + 1} has no role; write it as {"role": …, "content": …}`);
    return undefined;
  }
  if (typeof value === 'object' && cellText(value) === undefined) return undefined;
  return [{ role: 'user', content: asText(value) }];
}

/** In Alpaca's format `input` is only the material for `instruction`, is no task by itself, and may be left out. */
function withInstruction(record: Fields): unknown {
  const [instruction, input] = [column(record, 'instruction'), column(record, 'input')];
  if (typeof instruction !== 'string' || !hasText(instruction)) return input;
  if (Array.isArray(input) && input.length > 0 && input.every(isTurn)) return input;
  return hasText(input) ? `${instruction}\n\n${asText(input)}` : instruction;
}

/** The request fields that a record has of its own. */
export function ownRequest(record: Fields): Fields {
  const given = decoded(record.responses_create_params);
  return isObject(given) ? withoutNulls(given) : {};
}

/** The record with a request made of messages, its `system` and `tools` columns, and its own request fields. */
export function withMessages(record: Fields, messages: readonly Fields[]): Fields {
  const system = [column(record, 'system'), column(record, 'system_prompt')].find(isGiven);
  const hasSystem = messages.some(({ role }) => role === 'system' || role === 'developer');
  const input =
    system === undefined || hasSystem ? messages : [{ role: 'system', content: asText(system) }, ...messages];
  const { input: _empty, ...own } = ownRequest(record);
  return { ...record, responses_create_params: { input, ...toolsOf(record), ...own } };
}

/**
 * Gives a plain row its `responses_create_params`, from the first of the columns `messages`, `prompt`, `question`,
 * `problem` and `input`. A row that has a request, or none of those, is returned as it is. Throws `BadRow` for
 * messages that cannot be converted.
 * @example withRequest({ question: 'Why?' }).responses_create_params // { input: [{ role: 'user', content: 'Why?' }] }
 */
export function withRequest(record: Fields): Fields {
  const given = decoded(record.responses_create_params);
  if (isObject(given) ? isGiven(given.input) : isGiven(given)) {
    return given === record.responses_create_params ? record : { ...record, responses_create_params: given };
  }
  const input = promptIn(record)?.input;
  return input ? withMessages(record, input) : record;
}

function promptIn(record: Fields): { readonly name: string; readonly input: Fields[] } | undefined {
  for (const name of PROMPT_COLUMNS) {
    const value = name === 'input' ? withInstruction(record) : column(record, name);
    const input = hasText(value) ? inputOf(name, value) : undefined;
    if (input) return { name, input };
  }
  return undefined;
}

/** The columns that `withRequest` would make a prompt of. Throws `BadRow` as that does. */
export function promptColumnsOf(record: Fields): string[] {
  const name = promptIn(record)?.name;
  const names = name === 'input' ? ['instruction', name] : [name];
  return Object.keys(record).filter((key) => names.includes(key.toLowerCase()) && hasText(record[key]));
}

/** Whether a prompt is made of a column with this name. */
export const isPromptColumn = (name: string): boolean =>
  [...PROMPT_COLUMNS, 'instruction', 'conversation', 'responses_create_params'].includes(name.toLowerCase());
