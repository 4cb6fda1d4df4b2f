/** Namespaces of tools and free-form tools as plain functions, which every endpoint and chat template has. */
import { isObject, parseOr } from '../../../contract/json.ts';
import type { Fields, Item, ModelResponse, ResponseParams, ToolSpec } from '../../../contract/wire.ts';

interface Origin {
  readonly name: string;
  readonly namespace?: string;
  readonly isCustom: boolean;
}

const TEXT_INPUT = { type: 'object', properties: { input: { type: 'string' } }, required: ['input'] };
const OTHER_TOOLS = new Set<unknown>(['namespace', 'custom']);
const OTHER_ITEMS = new Set<unknown>(['custom_tool_call', 'custom_tool_call_output']);

const flatName = (name: unknown, namespace: unknown): string =>
  namespace ? `${String(namespace).replace(/__$/, '')}__${name}` : String(name);

function flatTools(tools: readonly ToolSpec[], origins: Map<string, Origin>, namespace?: string): ToolSpec[] {
  return tools.flatMap((tool): ToolSpec[] => {
    if (tool.type === 'namespace') return flatTools(Array.isArray(tool.tools) ? tool.tools : [], origins, tool.name);
    const isCustom = tool.type === 'custom';
    if (!isCustom && !namespace) return [tool];
    const name = flatName(tool.name, namespace);
    origins.set(name, { name: String(tool.name), namespace, isCustom });
    if (!isCustom) return [{ ...tool, name }];
    const grammar = isObject(tool.format) && tool.format.definition;
    const description = [tool.description, grammar && `The input follows this grammar:\n${grammar}`];
    return [
      {
        type: 'function',
        name,
        description: description.filter(Boolean).join('\n\n'),
        parameters: TEXT_INPUT,
        strict: false,
      },
    ];
  });
}

function flatItem(item: Item): Item {
  const { type, namespace, input, ...rest } = item as Fields;
  if (type === 'custom_tool_call_output') return { ...rest, type: 'function_call_output' } as Item;
  if (type !== 'custom_tool_call' && !(type === 'function_call' && namespace)) return item;
  const args = type === 'function_call' ? rest.arguments : JSON.stringify({ input });
  return { ...rest, type: 'function_call', name: flatName(rest.name, namespace), arguments: args } as Item;
}

function restored(item: Item, origins: ReadonlyMap<string, Origin>): Item {
  const origin = item.type === 'function_call' && origins.get(item.name);
  if (!origin) return item;
  const { name, namespace, isCustom } = origin;
  const { arguments: text, ...call } = { ...item, name, ...(namespace && { namespace }) };
  if (!isCustom) return { ...call, arguments: text };
  const args = parseOr(text);
  const input = isObject(args) && typeof args.input === 'string' ? args.input : text;
  return { ...call, type: 'custom_tool_call', input } as unknown as Item;
}

export interface AsFunctions {
  readonly params: ResponseParams;
  /** Gives a reply's calls the form that their tools had. */
  restore(response: ModelResponse): ModelResponse;
}

/** A tool in a namespace becomes `NAMESPACE__NAME`, and a free-form one takes its text as `input`. */
export function asFunctions(params: ResponseParams): AsFunctions {
  const { tools, input } = params;
  const items = typeof input === 'string' ? [] : input;
  if (
    !tools?.some(({ type }) => OTHER_TOOLS.has(type)) &&
    !items.some((item) => item.namespace || OTHER_ITEMS.has(item.type))
  ) {
    return { params, restore: (response) => response };
  }
  const origins = new Map<string, Origin>();
  return {
    params: {
      ...params,
      tools: tools && flatTools(tools, origins),
      input: items.length > 0 ? items.map(flatItem) : input,
    },
    restore: (response) => ({ ...response, output: response.output.map((item) => restored(item, origins)) }),
  };
}
