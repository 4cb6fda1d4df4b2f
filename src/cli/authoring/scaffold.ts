import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { listBuiltIns } from '../../config/catalog.ts';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { scaffoldFiles } from './templates.ts';

export interface Scaffold {
  readonly name: string;
  readonly folder: string;
  readonly config: string;
  readonly files: readonly string[];
}

/** Writes a working resources server into a new or empty folder, whose last part is its name. */
export function scaffold(target: string): Scaffold {
  const folder = resolve(target);
  const name = basename(folder);
  if (!/^[A-Za-z][\w-]{0,63}$/.test(name)) {
    throw new UsageError(
      `"${name}" cannot name a server; start with a letter, and use up to 64 letters, digits, _ or -`,
    );
  }
  if (listBuiltIns().some(({ impl }) => impl === name)) {
    throw new UsageError(`${name} is a built-in server; choose another name, such as my_${name}`);
  }
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0)) {
    throw new UsageError(`${target} exists, and nothing was written; choose another name, or remove it first`);
  }
  const files = Object.entries(scaffoldFiles(name)).map(([file, text]) => {
    const path = join(folder, file);
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
    } catch (error) {
      throw new UsageError(`cannot write ${path}: ${messageOf(error)}; choose a folder that you can write to`);
    }
    return path;
  });
  return { name, folder, config: join(folder, 'configs', `${name}.yaml`), files };
}
