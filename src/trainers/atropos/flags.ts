/** Reads Atropos's command line: `--env.*`, `--openai.*`, and the YAML of its `--config`. */

import { parse } from 'yaml';
import type { Schema } from '../../config/conform.ts';
import { UsageError } from '../../contract/failure.ts';
import { isObject, parseOr } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { nearest } from '../../support/nearest.ts';
import { findFile } from '../../support/paths.ts';
import { checkSchema } from '../../support/schema.ts';
import { rememberSecrets } from '../../support/secrets.ts';
import { readText } from '../../support/text.ts';
import { Env, Manager, OpenAi } from './settings.ts';

/** One setting as it was given. */
export interface Given {
  /** Such as `env.group_size`. */
  readonly name: string;
  /** Such as `--env.group_size`, or `run.yaml: env.group_size`. */
  readonly place: string;
  readonly value: unknown;
}

export interface AtroposArguments {
  /** Our own configs and overrides. */
  readonly args: readonly string[];
  readonly env: Env;
  readonly openai: OpenAi;
  /** The `env.*` settings that Atropos itself does not have. They are for the agent or its resources server. */
  readonly others: readonly Given[];
}

const TRUE = /^(?:true|t|yes|y|on|1)$/i;
const FALSE = /^(?:false|f|no|n|off|0)$/i;
const GROUPS = { 'env.': Env, 'openai.': OpenAi, '': Manager };
const SCHEMAS = new Map(
  Object.entries(GROUPS).flatMap(([prefix, { properties }]) =>
    Object.entries(properties).map(([key, schema]): [string, Schema] => [prefix + key, schema as Schema]),
  ),
);

function typesOf({ anyOf, type, enum: choices }: Schema): string[] {
  return anyOf?.flatMap(typesOf) ?? [type ?? choices?.map((choice) => typeof choice) ?? []].flat();
}

/** A flag's text as a value of the schema's type, if it can be one. `None` is null, as in Atropos. */
export function coerced(value: unknown, schema: Schema): unknown {
  const types = typesOf(schema);
  if (typeof value === 'number' && types.includes('string') && types.every((type) => !/int|num/.test(type))) {
    return String(value);
  }
  if (typeof value !== 'string') return value;
  if (value === 'None') return null;
  if (types.includes('boolean') && (TRUE.test(value) || FALSE.test(value))) return TRUE.test(value);
  if (types.includes('string') && !(types.includes('array') && value.startsWith('['))) return value;
  return parseOr(value, value.trim() !== '' && Number.isFinite(Number(value)) ? Number(value) : value);
}

/** The error for a name that nothing has. */
export function unknownSetting({ name, place }: Given, further: readonly string[] = []): string {
  const names = [...SCHEMAS.keys(), ...further];
  const key = name.replace(/^\w+\./, '');
  const close = nearest(name, names) ?? names.find((each) => each.endsWith(`.${key}`));
  return `${place} is not a known setting; ${close ? `did you mean --${close}?` : 'see --help, and docs/trainers.md'}`;
}

/** A flag takes the next argument, unless that is a flag, or the flag is a switch and that is a config. */
function takesNext(name: string, next: string | undefined): boolean {
  if (next === undefined || next.startsWith('--')) return false;
  const isSwitch = typesOf(SCHEMAS.get(name) ?? {}).includes('boolean');
  if (isSwitch) return !/\.ya?ml$|=/.test(next);
  return SCHEMAS.has(name) || !/\.ya?ml$/.test(next);
}

function readFlags(argv: readonly string[]): { args: string[]; given: Given[] } {
  const [args, given]: [string[], Given[]] = [[], []];
  for (let at = 0; at < argv.length; at++) {
    const argument = argv[at] as string;
    const [, negated, typed, inline] = /^--?(no[-_](?=env\.|openai\.))?([^=]+)(?:=(.*))?$/s.exec(argument) ?? [];
    if (!typed) {
      args.push(argument);
      continue;
    }
    const name = typed.replace(/^[^.]*\.?[^.]*/, (head) => head.replaceAll('-', '_'));
    const value = negated ? false : (inline ?? (takesNext(name, argv[at + 1]) ? argv[++at] : true));
    given.push({ name, place: `--${typed}`, value });
  }
  return { args, given };
}

/** The settings in one of Atropos's own YAML files. Undefined for any other file, which is one of our configs. */
function readYaml(path: string): Given[] | undefined {
  let content: unknown;
  try {
    content = /\.ya?ml$/.test(path) && parse(readText(findFile(path) ?? path), { version: '1.1' });
  } catch {
    return undefined;
  }
  if (!isObject(content) || 'config_paths' in content || !(content.env || content.openai)) return undefined;
  const { env, openai, ...rest } = content;
  const servers = [openai ?? []].flat() as Fields[];
  const differing = ['model_name', 'api_key'].find((key) => new Set(servers.map((each) => each[key])).size > 1);
  if (differing) throw new UsageError(`${path}: the servers under openai differ in ${differing}; give them one`);
  const base_url = servers.length > 1 && { base_url: servers.map((server) => server.base_url) };
  const groups = { 'env.': env ?? {}, 'openai.': { ...servers[0], ...base_url }, '': rest };
  return Object.entries(groups).flatMap(([prefix, keys]) =>
    Object.entries(keys).map(([key, value]) => ({ name: prefix + key, place: `${path}: ${prefix}${key}`, value })),
  );
}

/** Flags beat the YAML. `ownFlags` are the command's other flags, for suggestions. Throws with every problem. */
export function readArguments(argv: readonly string[], ownFlags: readonly string[] = []): AtroposArguments {
  const flags = readFlags(argv);
  const files = flags.args.map(readYaml);
  const given = [...files.flatMap((settings) => settings ?? []), ...flags.given];
  const values = new Map([...SCHEMAS].map(([name, schema]) => [name, schema.default]));
  const [problems, others]: [string[], Given[]] = [[], []];
  for (const setting of new Map(given.map((each) => [each.name, each])).values()) {
    const { name, place } = setting;
    const schema = SCHEMAS.get(name);
    if (!schema) {
      if (name.startsWith('env.')) others.push(setting);
      else problems.push(unknownSetting(setting, ownFlags));
      continue;
    }
    const value = coerced(name === 'env.eval_handling' ? String(setting.value).toUpperCase() : setting.value, schema);
    rememberSecrets(value, name.split('.').at(-1));
    if (value === true && !typesOf(schema).includes('boolean')) problems.push(`${place} needs a value`);
    else if (value === true && (name === 'slurm' || name === 'testing')) {
      problems.push(`${place} is not supported; set it to false, and name the endpoints with --openai.base_url`);
    } else if (value !== null) {
      problems.push(...checkSchema(schema, value).map(({ msg }) => `${place} ${msg}`));
      values.set(name, value);
    }
  }
  if (problems.length > 0) throw new UsageError(problems);
  const under = (prefix: string): object =>
    Object.fromEntries(
      [...values].flatMap(([name, value]) => (name.startsWith(prefix) ? [[name.slice(prefix.length), value]] : [])),
    );
  const args = flags.args.filter((_, index) => !files[index]);
  return { args, env: under('env.') as Env, openai: under('openai.') as OpenAi, others };
}
