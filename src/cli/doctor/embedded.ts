import { existsSync, readdirSync } from 'node:fs';
import { cachePath, findFile } from '../../support/paths.ts';
import { onPath } from '../../support/python-environment.ts';
import { type Check, failed, passed, warned } from './finding.ts';

const LATER = 'the first run fetches it, and needs the network';

function entriesOf(...parts: string[]): string[] {
  const folder = cachePath(...parts);
  return existsSync(folder) ? readdirSync(folder, { recursive: parts[0] === 'hub' }).map(String) : [];
}

function weights(model: string, folders: readonly string[]): Check {
  if (/\.gguf$/i.test(model) && !model.startsWith('hf:')) {
    const file = findFile(model, folders);
    return file ? passed('weights', file) : failed('weights', `${model} is not a file`, 'correct the key model');
  }
  const [owner, repo = '', ...rest] = model.replace(/^hf:(?:\/\/)?|@[^/]+/g, '').split('/');
  const matches = (name: string): boolean =>
    name.includes(`${owner}`) && name.includes(repo) && name.endsWith(rest.at(-1) ?? '.gguf');
  const cached = [...entriesOf('embedded'), ...entriesOf('hub')].some(matches);
  return cached ? passed('weights', `in ${cachePath()}`) : warned('weights', 'not in the cache yet', LATER);
}

/** What the embedded model has in the cache. Downloads nothing. */
export function checkEmbedded(model: string, folders: readonly string[]): Check[] {
  const engine = new RegExp(`^engine-${process.platform}-${process.arch}-[0-9a-f]+$`);
  const installed = entriesOf('embedded').some((name) => engine.test(name));
  const missing =
    process.platform === 'win32' || onPath('npm')
      ? warned('engine', 'not in the cache yet', LATER)
      : failed('engine', 'not in the cache, and npm is not on PATH', 'install npm, or use --model-url and --model');
  return [installed ? passed('engine', `in ${cachePath()}`) : missing, weights(model, folders)];
}
