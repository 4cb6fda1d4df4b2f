import { basename } from 'node:path';
import type { ServerNode } from '../../config/graph.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { UsageError } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { staticContext } from '../../runtime/context.ts';
import { suggest } from '../../support/nearest.ts';
import type { LocatedInput } from './locate.ts';
import { spool } from './spool.ts';

async function* linesOf(rows: Iterable<Fields> | AsyncIterable<Fields>): AsyncIterable<Buffer> {
  let batch = '';
  for await (const row of rows) {
    batch += `${stringifyJson(row)}\n`;
    if (batch.length < 65_536) continue;
    yield Buffer.from(batch);
    batch = '';
  }
  yield Buffer.from(batch);
}

/** The file for a folder of tasks, if one of the servers reads folders. */
export async function folderInput(
  folder: string,
  servers: readonly ServerNode[],
  log: Log,
): Promise<string | undefined> {
  for (const node of servers) {
    const rows = (node.definition as ResourcesDefinition | undefined)?.readFolder?.(folder, staticContext(node, log));
    if (rows) return spool(linesOf(rows), basename(folder));
  }
  return undefined;
}

/** The file for a `dataset:NAME` that one of the servers generates. A dataset that the config lists comes first. */
export async function generateInput(
  input: string,
  servers: readonly ServerNode[],
  log: Log,
): Promise<LocatedInput | undefined> {
  const name = /^dataset:(.+)/.exec(input)?.[1];
  if (!name || servers.some(({ datasets }) => datasets.some((entry) => [entry.name, entry.type].includes(name)))) {
    return undefined;
  }
  const known: string[] = [];
  for (const node of servers) {
    const { generate = {} } = (node.definition ?? {}) as ResourcesDefinition;
    const rows = Object.hasOwn(generate, name) && generate[name]?.(node.config, staticContext(node, log));
    if (rows) return { path: await spool(linesOf(rows), `${name}.jsonl`) };
    known.push(...Object.keys(generate));
  }
  if (known.length === 0) return undefined;
  known.push(...servers.flatMap(({ datasets }) => datasets.map((entry) => entry.name)));
  throw new UsageError(`${input} is not one of the agent's datasets; ${suggest(name, new Set(known))}`);
}
