import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Jiti } from 'jiti';
import type { Definition } from '../contract/define.ts';
import { isObject } from '../contract/json.ts';
import { SERVER_TYPES, type ServerType } from '../contract/refs.ts';
import { builtFile, PACKAGE_ROOT } from '../support/paths.ts';

/** The folder that holds each type's servers. */
export const FOLDERS: Readonly<Record<ServerType, string>> = {
  resources_servers: 'resources_servers',
  responses_api_agents: 'agents',
  responses_api_models: 'model_servers',
  environment_servers: 'environment_servers',
};

/** A server that ships with the package. */
export interface BuiltIn {
  readonly type: ServerType;
  readonly impl: string;
  /** Its own folder, with its configs and data. */
  readonly folder: string;
  load(): Promise<Definition>;
}

const MAKERS = 'defineResourcesServer, defineAgent or defineModelServer';

/** Imports one of the package's entry points: its source when this file is source, else what was built from it. */
function importOwn(source: string): Promise<unknown> {
  const file = import.meta.url.endsWith('.ts') ? join(PACKAGE_ROOT, source) : builtFile(source);
  return import(pathToFileURL(file).href);
}

function definitionIn(module: unknown, type: ServerType): Definition {
  const definition = isObject(module) ? module.default : undefined;
  if (!isObject(definition) || !SERVER_TYPES.includes(definition.type as ServerType)) {
    throw new Error(`its default export is not a server; export default the result of ${MAKERS}`);
  }
  if (definition.type !== type) throw new Error(`it belongs under ${definition.type}, not ${type}; move the block`);
  return definition as unknown as Definition;
}

/** The servers that ship with the package, found by their folders. None is loaded until asked. */
export function listBuiltIns(): BuiltIn[] {
  return SERVER_TYPES.flatMap((type) => {
    const parent = join(PACKAGE_ROOT, FOLDERS[type]);
    const impls = existsSync(parent) ? readdirSync(parent).sort() : [];
    return impls
      .filter((impl) => existsSync(join(parent, impl, 'app.ts')))
      .map((impl) => ({
        type,
        impl,
        folder: join(parent, impl),
        load: async () => definitionIn(await importOwn(`${FOLDERS[type]}/${impl}/app.ts`), type),
      }));
  });
}

let loader: Promise<Jiti> | undefined;

async function makeLoader(): Promise<Jiti> {
  const { createJiti } = await import('jiti');
  // The user's code must get this process's own classes, or `instanceof Failure` would be false for its throws.
  const virtualModules = {
    'ng-gym': await importOwn('src/index.ts'),
    'ng-gym/toolkit': await importOwn('src/toolkit.ts'),
    get 'ng-gym/run'(): Promise<unknown> {
      return importOwn('src/run.ts');
    },
    get 'ng-gym/workspace'(): Promise<unknown> {
      return importOwn('src/workspace.ts');
    },
    get 'ng-gym/code'(): Promise<unknown> {
      return importOwn('src/rewards/code/index.ts');
    },
    get 'ng-gym/math'(): Promise<unknown> {
      return importOwn('src/rewards/math/index.ts');
    },
  };
  return createJiti(import.meta.url, { virtualModules, interopDefault: true });
}

async function evaluate(file: string): Promise<unknown> {
  loader ??= makeLoader();
  // Left to Node, a JavaScript file would take whichever ng-gym is installed near it.
  const options = { filename: file, async: true, forceTranspile: true };
  return (await loader).evalModule(readFileSync(file, 'utf8'), options);
}

const modules = new Map<string, Promise<unknown>>();

/** Loads a user's own server from TypeScript or JavaScript, with no build step. A file runs once. */
export async function loadUserServer(file: string, type: ServerType): Promise<Definition> {
  if (!modules.has(file)) modules.set(file, evaluate(file));
  return definitionIn(await modules.get(file), type);
}
