import { Type } from 'typebox';
import type { Settings } from '../../config/settings.ts';
import { readSideFile } from '../../config/side-file.ts';
import { BadRow, UsageError } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import { Nullable } from '../../contract/refs.ts';
import type { Fields } from '../../contract/wire.ts';
import { asText, parseStructure } from '../../runtime/rows/cell.ts';
import { ownRequest, withMessages } from '../../runtime/rows/request.ts';
import { suggest } from '../../support/nearest.ts';
import { compileTemplate, type Template } from '../../support/template.ts';

/** The settings that say how a file's columns become a row. */
export type ShapeOptions = Partial<
  Pick<Settings, 'field_map' | 'prompt_template' | 'prompt_config' | 'responses_create_params'>
>;

const PromptFile = Type.Object({ user: Type.String(), system: Nullable(Type.String()) });

interface Prompt {
  /** The key or file that it came from, for messages. */
  readonly origin: string;
  readonly messages: readonly { readonly role: string; readonly template: Template }[];
}

/** The value at a dotted path. A column whose own name has dots comes first. */
function valueAt(record: Fields, path: string, reader: string): unknown {
  if (Object.hasOwn(record, path)) return record[path];
  const keys = path.split('.');
  let value: unknown = record;
  for (const [depth, key] of keys.entries()) {
    const holder = (typeof value === 'string' ? parseStructure(value) : value) ?? {};
    if (typeof holder !== 'object' || !Object.hasOwn(holder, key)) {
      const within = depth === 0 ? 'the row' : `"${keys.slice(0, depth).join('.')}"`;
      throw new BadRow(
        `${reader} reads "${path}", but ${within} has no "${key}"; ${suggest(key, Object.keys(holder))}`,
      );
    }
    value = (holder as Fields)[key];
  }
  return value;
}

function withValue(holder: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  const fields = isObject(holder) ? holder : {};
  return { ...fields, [key]: withValue(fields[key], rest, value) };
}

function templateOf(text: string, origin: string): Template {
  // Python would read these as an index, a conversion or a format; leaving them in the prompt would go unnoticed.
  const dotted = text.replace(/\{\{|\}\}|\{([A-Za-z_][\w.]*(?:\[\w+\][\w.]*)+)\}/g, (piece, path?: string) =>
    path ? `{${path.replace(/\[(\w+)\]/g, '.$1')}}` : piece,
  );
  const [format] = /\{[A-Za-z_][\w.]*(?:![rsa]|:[^\s{}]+)\}/.exec(dotted.replace(/\{\{/g, '')) ?? [];
  if (format) throw new UsageError(`${origin}: ${format} has a format, which is not supported; use the name alone`);
  return compileTemplate(dotted);
}

function loadPromptConfig(given: string, folders: readonly string[], log?: Log): Prompt {
  const origin = `prompt_config ${given}`;
  const { user, system } = readSideFile(given, folders, PromptFile, 'a prompt_config', log);
  const texts = typeof system === 'string' ? { system, user } : { user };
  const messages = Object.entries(texts).map(([role, text]) => ({ role, template: templateOf(text, origin) }));
  return { origin, messages };
}

function promptOf(
  { prompt_template, prompt_config }: ShapeOptions,
  folders: readonly string[],
  log?: Log,
): Prompt | undefined {
  if (prompt_template && prompt_config)
    throw new UsageError('prompt_template and prompt_config are both set; keep one');
  if (prompt_config) return loadPromptConfig(prompt_config, folders, log);
  if (!prompt_template) return undefined;
  const origin = 'prompt_template';
  const template = templateOf(prompt_template, origin);
  if (template.names.size === 0) {
    throw new UsageError(`${origin} has no placeholder, so every task would be the same; add one, such as {question}`);
  }
  return { origin, messages: [{ role: 'user', template }] };
}

function withPrompt(record: Fields, { origin, messages }: Prompt): Fields {
  if ((ownRequest(record).input as string | unknown[] | undefined)?.length) {
    throw new BadRow(`the row has responses_create_params.input, and ${origin} is set too; keep one`);
  }
  const input = messages.map(({ role, template }) => {
    const values = [...template.names].map((name) => {
      const value = valueAt(record, name, origin);
      if (value === null) throw new BadRow(`${origin} reads "${name}", which is null in this row; give it a value`);
      return [name, asText(value)];
    });
    // Such as the line of totals under a spreadsheet.
    if (role === 'user' && values.length > 0 && values.every(([, text]) => text?.trim() === '')) {
      throw new BadRow(
        `${origin} reads ${[...template.names].join(', ')}, and this row has no text there; fill it in or remove the row`,
      );
    }
    return { role, content: template.fill(Object.fromEntries(values)) };
  });
  return withMessages(record, input);
}

/** Makes the function that applies `field_map` to a record. That throws `BadRow`. */
export function fieldMapper({ field_map }: ShapeOptions): (record: Fields) => Fields {
  const mapping = Object.entries(field_map ?? {});
  return (record) => {
    let row = record;
    for (const [target, source] of mapping) {
      row = withValue(row, target.split('.'), valueAt(record, source, `field_map.${target}`)) as Fields;
    }
    return row;
  };
}

/** Gives a record its request, by `prompt_template` or `prompt_config`. */
export interface Prompter {
  /** Those that the templates read. */
  readonly fields: readonly string[];
  /** Throws `BadRow`. */
  prompt(record: Fields): Fields;
}

/** Undefined if there is no template. Throws `UsageError` for a bad one. */
export function prompterOf(options: ShapeOptions, folders: readonly string[], log?: Log): Prompter | undefined {
  const prompt = promptOf(options, folders, log);
  const fields = prompt?.messages.flatMap(({ template }) => [...template.names]);
  return prompt && { fields: [...new Set(fields)], prompt: (record) => withPrompt(record, prompt) };
}

/** Both of those, in turn. The `responses_create_params` overlay is left to the caller. */
export function rowShaper(options: ShapeOptions, folders: readonly string[], log?: Log): (record: Fields) => Fields {
  const [map, prompter] = [fieldMapper(options), prompterOf(options, folders, log)];
  return (record) => prompter?.prompt(map(record)) ?? map(record);
}
