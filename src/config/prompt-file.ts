/** The prompt files of judged servers: the user's, or else those that NeMo Gym ships. */
import { join } from 'node:path';
import { type Static, type TSchema, Type } from 'typebox';
import type { StaticContext } from '../contract/define.ts';
import { messageOf, UsageError } from '../contract/failure.ts';
import { Nullable } from '../contract/refs.ts';
import { type Placeholders, type Question, templateFor } from '../rewards/judge/question.ts';
import { isFile, shownPath } from '../support/paths.ts';
import { compileTemplate } from '../support/template.ts';
import { readText } from '../support/text.ts';
import { readSideFile } from './side-file.ts';
import { upstreamFile } from './upstream/wheel.ts';

type Context = Omit<StaticContext<unknown>, 'config'>;

const Messages = Type.Object({ user: Type.String(), system: Nullable(Type.String()) });

/** The text of a prompt file, which is the same whatever its line ends. */
export const promptIn = (file: string): string => readText(file).replace(/\r\n?/g, '\n').trim();

/** NeMo Gym reads such a path from the server's folder, which is also the one above its configs, or from its root. */
async function locate({ name, log, resolvePath }: Context, impl: string, path: string): Promise<string> {
  const inServer = path.startsWith('resources_servers/') ? path : join('resources_servers', impl, path);
  const near = [path, inServer, join('..', path)].map((place) => resolvePath(place)).find(isFile);
  const file = near ?? (await upstreamFile(path, log)) ?? (await upstreamFile(inServer, log));
  if (!file) throw new UsageError(`${name}: the prompt file ${path} was not found; put it beside the config`);
  return file;
}

/** A YAML file of a server's, in a shape of its own. Throws `UsageError`. */
export async function readPromptTable<S extends TSchema>(
  context: Context,
  impl: string,
  path: string,
  schema: S,
): Promise<Static<S>> {
  return readSideFile(await locate(context, impl, path), [], schema, 'a file of prompts', context.log);
}

/** A template from a text file, or from a YAML file with `user` and perhaps `system`. Throws `UsageError`. */
export async function readPrompt(
  context: Context,
  impl: string,
  path: string,
  names: Placeholders,
): Promise<Pick<Question, 'template' | 'answer' | 'system'>> {
  const file = await locate(context, impl, path);
  const isYaml = /\.ya?ml$/i.test(file);
  const { user, system } = isYaml
    ? readSideFile(file, [], Messages, "a judge's prompt", context.log)
    : { user: promptIn(file), system: undefined };
  try {
    return { ...templateFor(user, names), system: system ? compileTemplate(system, []).fill({}) : undefined };
  } catch (error) {
    throw new UsageError(`${shownPath(file)}: the prompt of ${context.name} ${messageOf(error)}`);
  }
}
