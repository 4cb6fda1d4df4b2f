import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { type EnvironmentSpec, GYM, pythonEnvironment } from '../src/support/python-environment.ts';

/** NeMo Gym with the requirements of its math, mcqa, schema and terminal verifiers. */
export const GYM_WITH_VERIFIERS: EnvironmentSpec = {
  ...GYM,
  name: 'nemo-gym-verifiers',
  requirements: [
    ...GYM.requirements,
    'math-verify==0.8.0',
    'openapi-schema-validator==0.6.3',
    'tomli-w==1.2.0',
    'xmltodict==1.0.2',
    'tiktoken',
  ],
};

/** What it takes to spawn NeMo Gym's own command line. */
export interface GymFolder {
  /** The `gym` program. */
  readonly gym: string;
  readonly python: string;
  readonly cwd: string;
  /** The whole environment of the process. */
  readonly env: NodeJS.ProcessEnv;
}

/**
 * Lays out a folder in which NeMo Gym runs offline and on loopback. Its servers share one environment, and a stub stands
 * in for Ray, which they give no work to. So figures measured here are lower bounds for NeMo Gym.
 * @param servers Those that `gym env start` will launch. A collector alone needs none.
 * @param values Further keys of its `env.yaml`, such as `policy_base_url` and `head_server`.
 * @example await gymFolder(work, ['resources_servers/multichallenge', 'responses_api_agents/simple_agent'], { policy_base_url })
 */
export async function gymFolder(
  folder: string,
  servers: readonly string[],
  values: Readonly<Record<string, unknown>> = {},
  environment: EnvironmentSpec = GYM,
): Promise<GymFolder> {
  const python = await pythonEnvironment(environment);
  const [cwd, bin] = [resolve(folder), dirname(python)];
  // NeMo Gym puts this relay before every agent, whatever the config says.
  for (const server of new Set([...servers, 'environment_servers/legacy_agent'])) {
    const link = join(cwd, 'venvs', server, '.venv');
    mkdirSync(dirname(link), { recursive: true });
    rmSync(link, { force: true });
    symlinkSync(dirname(bin), link);
  }
  mkdirSync(join(cwd, 'stub'), { recursive: true });
  writeFileSync(join(cwd, 'stub', 'ray.py'), 'def is_initialized(): return True\n');
  const offline = { skip_venv_if_present: true, uv_venv_dir: 'venvs', model_endpoint_readiness_timeout_seconds: 10 };
  writeFileSync(join(cwd, 'env.yaml'), stringify({ ...offline, ...values }, { version: '1.1' }));
  const { PYTHONDONTWRITEBYTECODE: _, ...inherited } = process.env;
  const env = {
    ...inherited,
    PYTHONPATH: join(cwd, 'stub'),
    PATH: [bin, process.env.PATH].join(delimiter),
    HF_HUB_OFFLINE: '1',
    UV_OFFLINE: '1',
  };
  return { gym: join(bin, 'gym'), python, cwd, env };
}
