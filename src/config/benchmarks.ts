/** Benchmarks by name: NeMo Gym's, and any laid out as its are, in `benchmarks/NAME/config.yaml`. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import { nearest } from '../support/nearest.ts';
import { isFile } from '../support/paths.ts';
import { extraRoots } from './files.ts';
import { environmentConfig, environmentConfigs } from './names.ts';
import { fetchUpstream } from './upstream/wheel.ts';

/** NeMo Gym's benchmarks that have the name of one of its servers. Where that is built in, the benchmark is meant. */
export const NAMED_AS_SERVERS: readonly string[] = `
  aalcr aegis_v4_safety agentif assaybench bigcodebench bunsenbench_chemistry_mcq critpt deepsearchqa
  finance_agent_v2 fukuyamabench gdp_pdf gdpval graphwalks ifbench iheval imo_gradingbench labbench2_vlm
  legal_agent_bench longmemeval moldetox mrcr omniscience osworld polymath ragtruth rolemrc ruler ruler2 scicode
  scicodepile simpleqa spider2_lite toolsandbox widesearch xstest
`
  .trim()
  .split(/\s+/);

const DECLARES_BENCHMARK = /^[^#\n]*\btype: *["']?benchmark\b/m;

const ownRoots = (): string[] => [process.cwd(), ...extraRoots()];

/** The names of the configs, under some roots, that declare a benchmark. */
function namesUnder(roots: readonly string[]): string[] {
  const names = roots
    .map((root) => join(root, 'benchmarks'))
    .filter(existsSync)
    .flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' })
        .filter((file) => file.endsWith('.yaml') && !file.endsWith('manifest.yaml'))
        .filter((file) => DECLARES_BENCHMARK.test(readFileSync(join(folder, file), 'utf8'))),
    )
    .map((file) => file.replaceAll('\\', '/').replace(/^([^/]+)\/config\.yaml$|\.yaml$/, '$1'));
  return [...new Set(names)].sort();
}

/** It fetches NeMo Gym's files if need be. */
export const listBenchmarks = async (log?: Log): Promise<string[]> =>
  namesUnder([...ownRoots(), await fetchUpstream(log)]);

/** The config for an argument of `ng eval`: a file, a benchmark's name, or an environment's. Throws `UsageError`. */
export async function benchmarkConfig(name: string, log?: Log): Promise<string> {
  if (isFile(name) || /\.ya?ml$/.test(name)) return name;
  const under = (roots: readonly string[]): string | undefined =>
    [`benchmarks/${name}/config.yaml`, `benchmarks/${name}.yaml`].find((path) =>
      roots.some((root) => isFile(join(root, path))),
    );
  const own = under(ownRoots()) ?? (!NAMED_AS_SERVERS.includes(name) && environmentConfig(name) ? name : undefined);
  const found = own ?? under([await fetchUpstream(log)]);
  if (found) return found;
  const names = [...(await listBenchmarks(log)), ...environmentConfigs().keys()];
  const close = names.find((each) => each.startsWith(`${name}/`)) ?? nearest(name, names);
  const fix = close ? `did you mean "${close}"?` : 'name a config file, or one that ng list --benchmarks shows';
  throw new UsageError(`there is no benchmark "${name}"; ${fix}`);
}
