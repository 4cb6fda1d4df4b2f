/** The main module of a server with `runtime: process`. */

import type { ServerNode } from '../../config/graph.ts';
import { loadGraph } from '../../config/load.ts';
import { messageOf } from '../../contract/failure.ts';
import { urlOf } from '../../support/http/listen.ts';
import { configureLog, log } from '../../support/log.ts';
import { watchForStrayErrors } from '../../support/stray-errors.ts';
import { seenFromOutside } from '../reach.ts';
import { Runtime } from '../runtime.ts';
import { CHILD_VARIABLE, type ChildOrders } from './launch.ts';
import { exitAsOrphan } from './orphaned.ts';

const { source, name, addresses }: ChildOrders = JSON.parse(process.env[CHILD_VARIABLE] ?? '');
delete process.env[CHILD_VARIABLE];

await configureLog('info', 'text');
watchForStrayErrors();

let runtime: Runtime | undefined;
// The pipe closes however the parent ends, kill -9 included.
process.stdin.resume().once('close', () => exitAsOrphan(runtime));

try {
  const others = addresses.filter(([server]) => server !== name).map(([server, address]) => [server, urlOf(address)]);
  const graph = seenFromOutside(await loadGraph(source), Object.fromEntries(others));
  const own = { ...graph.servers.get(name), ...new Map(addresses).get(name), placement: { kind: 'local' } };
  const servers = new Map(graph.servers).set(name, own as ServerNode);
  runtime = await Runtime.start({ ...graph, servers }, { use: [name], serve: 'used' });
} catch (error) {
  log.error(messageOf(error));
  process.exit(1);
}
