import type { ServerNode } from '../config/graph.ts';
import { resourcesOf } from '../config/hooks.ts';
import type { Call } from '../contract/links.ts';
import type { Row } from '../contract/wire.ts';
import type { Wiring } from './context.ts';
import { nextInLine } from './rows/rows.ts';

/** An agent's row with the tools that its resources server found when it started, which preparing could not know. */
export function withFoundTools(
  { node, wiring }: { node: ServerNode; wiring: Wiring },
  row: Row,
  call: Call,
): Row | Promise<Row> {
  const name = nextInLine(node)?.name ?? '';
  const mayFind = resourcesOf(wiring.graph.servers.get(name))?.findTools;
  return (mayFind && wiring.link({ type: 'resources_servers', name }).offerTools?.(row, call)) || row;
}
