/** What a Python server is told of the config, through its environment. */
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Graph, ServerNode } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import type { Address } from '../../support/http/listen.ts';
import { cachePath } from '../../support/paths.ts';
import { withoutSecrets } from '../../support/secrets.ts';
import { tokenOf } from '../http/guard.ts';
import { reachableFrom } from '../reach.ts';
import { gymYaml, servedConfig } from '../served-config.ts';

/** Linux takes 128 KiB in one variable, and about 2 MiB in all. */
const VARIABLE_BYTES = 120_000;
const TOTAL_BYTES = 1_500_000;
/** At four bytes a character, a part still fits. */
const PART = /.{1,30000}/gsu;

function sourceIn(folder: string): string {
  const files = readdirSync(folder).filter((name) => name.endsWith('.py'));
  return files.map((name) => readFileSync(join(folder, name), 'utf8').toLowerCase()).join('\n');
}

/** What NeMo Gym's launcher fills in, and its servers count on. */
export function launcherValues({ values, settings }: Graph): Fields & { readonly cache_dir: string } {
  const cache_dir = resolve(String(values.cache_dir ?? 'cache'));
  return {
    dry_run: false,
    head_server: { host: settings.head_server.host ?? settings.default_host, port: settings.head_server.port },
    results_dir: resolve(settings.results_dir),
    cache_dir,
    uv_cache_dir: values.uv_cache_dir ?? join(cache_dir, 'uv'),
    uv_venv_dir: values.uv_venv_dir ?? cachePath('python', 'venvs'),
    skip_venv_if_present: values.skip_venv_if_present ?? false,
    disallowed_ports: values.disallowed_ports ?? [],
    port_range_low: settings.port_range_low ?? 10_001,
    port_range_high: settings.port_range_high ?? 20_000,
  };
}

function linksOf(node: ServerNode, graph: Graph): Fields {
  const token = tokenOf(graph.settings);
  const links = reachableFrom(graph, [node.name]).flatMap(({ name, placement }): [string, Fields][] => {
    if (placement.kind === 'url') return [[name, { url: placement.url, token: placement.token }]];
    return token && placement.kind !== 'python' ? [[name, { token }]] : [];
  });
  return Object.fromEntries(links);
}

/**
 * The variables that carry the config. Secrets are real in the server's own block, and in the top-level keys that its
 * code names, such as `hf_token`. All others are placeholders.
 */
export function configVariables(
  node: ServerNode,
  graph: Graph,
  addresses: ReadonlyMap<string, Address>,
  folder: string,
): Record<string, string> {
  const launcher = launcherValues(graph);
  const real = { ...servedConfig(graph, addresses, { binder: node.name }), ...launcher };
  const source = sourceIn(folder);
  const needs = (key: string): boolean =>
    graph.servers.has(key) ? key === node.name : key !== 'auth_token' && source.includes(key.toLowerCase());
  const shown = Object.entries(real).map(([key, value]) => [key, needs(key) ? value : withoutSecrets(value, key)]);
  const whole = gymYaml(Object.fromEntries(shown));
  const common = { NEMO_GYM_CONFIG_PATH: node.name, NG_GYM_LINKS: JSON.stringify(linksOf(node, graph)) };
  const bytes = Buffer.byteLength(whole);
  if (bytes <= VARIABLE_BYTES) return { ...common, NEMO_GYM_CONFIG_DICT: whole };
  if (bytes > TOTAL_BYTES) {
    throw new UsageError(
      `${node.name}: the config has ${bytes} bytes, and a Python server can be given ${TOTAL_BYTES}; move its long values into files`,
    );
  }
  const outline = [...graph.servers.values()].map(({ name, type, impl }) => [
    name,
    { [type]: { [impl]: { entrypoint: 'app.py', ...addresses.get(name) } } },
  ]);
  const parts = (whole.match(PART) ?? []).map((part, index) => [`NG_GYM_CONFIG_${index}`, part]);
  const NEMO_GYM_CONFIG_DICT = gymYaml({ ...launcher, ...Object.fromEntries(outline) });
  return { ...common, NEMO_GYM_CONFIG_DICT, ...Object.fromEntries(parts) };
}
