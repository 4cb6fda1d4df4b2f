import type { Router } from 'express';
import type { Graph } from '../../config/graph.ts';
import { type Address, reachableHost, urlOf } from '../../support/http/listen.ts';
import { withoutSecrets } from '../../support/secrets.ts';
import { gymYaml, servedConfig } from '../served-config.ts';

export interface Directory {
  readonly graph: Graph;
  readonly addresses: ReadonlyMap<string, Address>;
  head(): Address | undefined;
  pidOf(server: string): number | undefined;
}

/** The head server: where NeMo Gym's clients look up the others. It shows placeholders for secrets. */
export function headRoutes(router: Router, { graph, addresses, head, pidOf }: Directory): void {
  router.get('/global_config_dict_yaml', (_request, response) => {
    response.json(gymYaml(withoutSecrets(servedConfig(graph, addresses, { head: head() }))));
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
