/** The sidecar of one agent: started once, for its data sets and its rollouts alike. */
import { join } from 'node:path';
import { type Call, Failure, type Fields, type StaticContext, UsageError } from 'ng-gym';
import { type ChatRelay, loadSidecarTools, PACKAGE_ROOT, type Sidecar } from 'ng-gym/toolkit';
import type { Api, Config } from './config.ts';
import { HUB_ID } from './hub.ts';
import { installationOf, interpreterFor, remember, type Source, sourceOf } from './source.ts';

type Context = StaticContext<Config>;

export interface Host {
  readonly sidecar: Sidecar;
  /** Where the environment's model calls arrive. */
  readonly relay: ChatRelay;
  /** The relay's route for calls that would have gone to a hosted service. */
  readonly judge: ReturnType<ChatRelay['open']>;
}

/** A sidecar that only listed tasks waits this long for the run that is likely to follow. */
const LINGER_MS = 60_000;
const UNBOUNDED: Call = { id: 'verifiers', signal: new AbortController().signal };

/** Asks the sidecar for something that is no rollout. Gives its refusal, if it has one. */
export async function ask(sidecar: Sidecar, route: string, body: Fields = {}): Promise<Fields> {
  return (await sidecar.post(route, body, UNBOUNDED)) as Fields;
}

function variables(config: Config, judgeUrl: string): Record<string, string> {
  const direct = [process.env.no_proxy || process.env.NO_PROXY || [], '127.0.0.1,localhost'].flat().join(',');
  const always = { NO_PROXY: direct, no_proxy: direct, HF_HUB_DISABLE_TELEMETRY: '1', PYTHONUNBUFFERED: '1' };
  if (config.allow_hosted) return always;
  // These are where the judges of both APIs look when the environment gives them no address.
  const judges = { OPENAI_BASE_URL: judgeUrl, PRIME_INFERENCE_URL: judgeUrl };
  return { ...always, ...judges, OPENAI_API_KEY: process.env.OPENAI_API_KEY || 'unused' };
}

function explain({ name, config }: Context, source: Source, { refusal, reason }: Fields): string {
  const id = config.vf_env_name;
  const key = `${name}.responses_api_agents.verifiers.install`;
  const how = `set ${key}=true (with configs/verifiers.yaml: vf_install=true)`;
  if (reason === 'not_installed') {
    const start = `the Verifiers environment "${id}" is not installed`;
    if (config.python) return `${start} in ${config.python}; install it there, or remove the key python`;
    if (config.install) return `${start}: what was installed has no module ${source.module}; check vf_env_name`;
    const from = HUB_ID.test(id) ? 'the Environments Hub' : 'PyPI';
    return `${start}. To install it from ${from}, ${how}; or give that key the package, OWNER/NAME or ./FOLDER that provides it`;
  }
  const remedy = source.local && !config.install ? how : `list what it lacks under ${key}`;
  const fix = reason === 'dependency' && !config.python ? `. To install its dependencies, ${remedy}` : '';
  return `the Verifiers environment "${id}" cannot be loaded: ${refusal}${fix}`;
}

/** Tries each API that the environment may have, until one loads it. */
async function startSidecar(context: Context, judgeUrl: string): Promise<Sidecar> {
  const { config, name } = context;
  const { Sidecar } = await loadSidecarTools();
  const source = sourceOf(context);
  const installation = await installationOf(context, source);
  const first = installation?.api ?? source.likely ?? 'classic';
  const apis: Api[] = config.api === 'auto' ? [first, first === 'v1' ? 'classic' : 'v1'] : [config.api];
  const problems: string[] = [];
  for (const api of apis) {
    let command: string;
    try {
      command = await interpreterFor(api, config, installation);
    } catch (error) {
      // A package that rules out one version of verifiers is for the other API.
      const conflict = error instanceof UsageError && /depends\s+on\s+verifiers/.test(error.message);
      if (!conflict) throw error;
      problems.push(error.message);
      continue;
    }
    const sidecar = await Sidecar.start(
      `the Python sidecar of ${name}`,
      (access) => ({
        command,
        args: [join(PACKAGE_ROOT, 'agents/verifiers/sidecar/ng_serve.py')],
        env: { ...variables(config, judgeUrl), NG_SIDECAR: JSON.stringify({ ...config, ...source, ...access, api }) },
      }),
      context.log,
    );
    const status = await ask(sidecar, 'status');
    if (!status.refusal) {
      if (installation) remember(context, source, { ...installation, api });
      return sidecar;
    }
    await sidecar.stop();
    problems.push(explain(context, source, status));
    if (status.reason !== 'other_api') break;
  }
  throw new UsageError(problems);
}

async function startHost(context: Context): Promise<Host> {
  const relay = await (await loadSidecarTools()).ChatRelay.start();
  try {
    const judge = relay.open(() => Promise.reject(new Failure('judge_failed', 'no model is running yet')));
    return { relay, judge, sidecar: await startSidecar(context, judge.url) };
  } catch (error) {
    await relay.close();
    throw error instanceof Failure ? new UsageError(error.message) : error;
  }
}

export async function stopHost({ sidecar, relay }: Host): Promise<void> {
  await sidecar.stop();
  await relay.close();
}

const parked = new WeakMap<Config, { readonly host: Host; readonly timer: NodeJS.Timeout }>();

/** The agent's host: the one that was parked, or a new one. Stop it or park it afterwards. */
export async function takeHost(context: Context): Promise<Host> {
  const waiting = parked.get(context.config);
  parked.delete(context.config);
  clearTimeout(waiting?.timer);
  return waiting?.host ?? startHost(context);
}

/** Keeps a host for the next `takeHost`, since loading an environment takes many seconds. */
export function parkHost({ config }: Context, host: Host): void {
  const timer = setTimeout(() => {
    if (parked.get(config)?.host === host) parked.delete(config);
    void stopHost(host);
  }, LINGER_MS);
  parked.set(config, { host, timer: timer.unref() });
}
