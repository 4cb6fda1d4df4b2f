import { stringify } from 'yaml';
import type { Graph } from '../config/graph.ts';
import type { Fields } from '../contract/wire.ts';
import { type Address, reachableHost } from '../support/http/listen.ts';

/**
 * The config as NeMo Gym's clients and servers read it: with the host and port of every server that has one.
 * `binder` is the server that will read it, and so needs the host to bind, not the one to call.
 */
export function servedConfig(
  graph: Graph,
  addresses: ReadonlyMap<string, Address>,
  { head, binder }: { readonly head?: Address; readonly binder?: string } = {},
): Fields {
  const values = { ...graph.values };
  for (const { name, type, impl, config } of graph.servers.values()) {
    const address = addresses.get(name);
    const where = address && { host: name === binder ? address.host : reachableHost(address.host), port: address.port };
    // Upstream takes a block for a server only if it has these.
    const required = { entrypoint: 'app.py', ...(type === 'resources_servers' && { domain: 'other' }) };
    values[name] = { [type]: { [impl]: { ...required, ...config, ...where } } };
  }
  if (head) values.head_server = { host: reachableHost(head.host), port: head.port };
  return values;
}

/** YAML for NeMo Gym's reader, which would take `${` in a value for an interpolation, and bare `no` for a boolean. */
export function gymYaml(config: unknown): string {
  const escaped = (_key: unknown, value: unknown): unknown =>
    typeof value === 'string' ? value.replace(/(\\*)\$\{/g, '$1$1\\$${') : value;
  // Quoted throughout, since the two readers differ on which bare words are numbers.
  const style = {
    defaultStringType: 'QUOTE_DOUBLE',
    defaultKeyType: 'PLAIN',
    doubleQuotedMinMultiLineLength: Infinity,
  } as const;
  return stringify(config, escaped, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0, ...style });
}
