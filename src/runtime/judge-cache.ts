import { createHash } from 'node:crypto';
import { accessSync, constants, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { ServerNode } from '../config/graph.ts';
import { messageOf, UsageError } from '../contract/failure.ts';
import { parseJson, stringifyJson } from '../contract/json.ts';
import type { JudgeCache, Linker, Log } from '../contract/links.ts';
import type { ModelResponse } from '../contract/wire.ts';
import { isSecretKey } from '../support/secrets.ts';
import { replaceFile } from '../support/whole-file.ts';

/** Keys that say how fast a model is called, or what it costs. Any other may change its replies. */
const PACING = /^(?:prices|port|max_retries|max_http_attempts|requests_per_minute)$|concurrent_requests$|timeout_s$/;

/** The name is part of it, so that two members of a panel never share a vote. */
function identityOf({ name, impl, config }: ServerNode): string {
  const keys = Object.keys(config).filter((key) => !PACING.test(key) && !isSecretKey(key));
  return stringifyJson([name, impl, keys.sort().map((key) => [key, config[key]])]);
}

/** One file a reply, each put in place by a rename: any number of processes can share it, and die at any moment. */
class FolderCache implements JudgeCache {
  readonly #asking = new Map<string, Promise<unknown>>();

  constructor(
    private readonly folder: string,
    private readonly identity: string,
    private readonly log: Log,
  ) {}

  async through<T extends { readonly response: ModelResponse }>(
    question: unknown,
    read: (response: ModelResponse) => T | undefined,
    ask: () => Promise<T>,
  ): Promise<T> {
    const key = createHash('sha256').update(this.identity).update(stringifyJson(question)).digest('hex');
    const path = join(this.folder, key.slice(0, 2), `${key.slice(2)}.json`);
    // Repeats often give one answer at one time. Should the first to ask fail, the rest ask for themselves.
    if (this.#asking.has(key)) await this.#asking.get(key)?.catch(() => {});
    try {
      const kept = read(parseJson(readFileSync(path, 'utf8')) as ModelResponse);
      if (kept) return kept;
    } catch {
      // Absent or damaged: the judge is asked.
    }
    const asking = ask().then((result) => {
      if (read(result.response)) this.#keep(path, result.response);
      return result;
    });
    this.#asking.set(key, asking);
    return asking.finally(() => this.#asking.delete(key));
  }

  #keep(path: string, response: ModelResponse): void {
    try {
      mkdirSync(dirname(path), { recursive: true });
      replaceFile(path, [stringifyJson(response)], { fsync: false });
    } catch (error) {
      this.log.warnOnce(`verdicts cannot be kept in ${this.folder} (${(error as NodeJS.ErrnoException).code})`);
    }
  }
}

/** Gives the link of each model server a cache in the folder. */
export function attachCaches(folder: string, nodes: readonly ServerNode[], link: Linker, log: Log): void {
  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.R_OK);
  } catch (error) {
    throw new UsageError(`judge_cache ${folder} cannot be used as a folder (${messageOf(error)}); name another`);
  }
  for (const node of nodes) {
    const { type, name } = node;
    if (type === 'responses_api_models')
      link({ type, name }).verdicts = new FolderCache(resolve(folder), identityOf(node), log);
  }
}
