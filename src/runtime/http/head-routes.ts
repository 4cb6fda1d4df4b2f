import type { Router } from 'express';
import { stringify } from 'yaml';
import type { Graph } from '../../config/graph.ts';
import { withoutSecrets } from '../../support/secrets.ts';
import { servedConfig } from '../served-config.ts';
import { type Address, reachableHost, urlOf } from './listen.ts';

export interface Directory {
  readonly graph: Graph;
  readonly addresses: ReadonlyMap<string, Address>;
  head(): Address | undefined;
  pidOf(server: string): number | undefined;
}

/** The head server: where NeMo Gym's clients look up the others. It shows placeholders for secrets. */
export function headRoutes(router: Router, { graph, addresses, head, pidOf }: Directory): void {
  router.get('/global_config_dict_yaml', (_request, response) => {
    const config = withoutSecrets(servedConfig(graph, addresses, head()));
    // Its reader would take `${` in a value for an interpolation, and bare `no` or `1e3` for other types.
    const escaped = (_key: unknown, value: unknown): unknown =>
      typeof value === 'string' ? value.replace(/(\\*)\$\{/g, '$1$1\\$${') : value;
    response.json(stringify(config, escaped, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }));
  });
  router.get('/server_instances', (_request, response) => {
    const instances = [...graph.servers.values()].map(({ name, type, impl, placement }) => {
      const address = addresses.get(name);
      return {
        process_name: name,
        config_path: name,
        server_type: type,
        name: impl,
        host: address && reachableHost(address.host),
        port: address?.port,
        url: placement.kind === 'url' ? placement.url : address && urlOf(address),
        pid: pidOf(name) ?? null,
      };
    });
    response.json(withoutSecrets(instances));
  });
}
