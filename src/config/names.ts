/** The built-in environments, whose names stand for their configs. */
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isFile, PACKAGE_ROOT } from '../support/paths.ts';
import { listBuiltIns } from './catalog.ts';

/** The files in a folder's `configs/`. */
export function configsIn(folder: string): string[] {
  const configs = join(folder, 'configs');
  const files = existsSync(configs) ? readdirSync(configs).filter((file) => file.endsWith('.yaml')) : [];
  return files.sort().map((file) => join(configs, file));
}

const stemOf = (file: string): string => basename(file, '.yaml');

/** By name: the ready wirings in `configs/`, and each other server's own file, or else its first. */
export function environmentConfigs(): Map<string, string> {
  const servers = listBuiltIns().filter(({ type }) => type !== 'responses_api_models');
  const ofServers = servers.flatMap(({ impl, folder }) => {
    const files = configsIn(folder);
    const file = files.find((each) => stemOf(each) === impl) ?? files[0];
    return file ? [[impl, file] as const] : [];
  });
  return new Map([...ofServers, ...configsIn(PACKAGE_ROOT).map((file) => [stemOf(file), file] as const)]);
}

/** The config that an argument such as `mcqa` stands for. A file of that name comes first. */
export const environmentConfig = (name: string): string | undefined =>
  /^[\w-]+$/.test(name) && !isFile(name) ? environmentConfigs().get(name) : undefined;
