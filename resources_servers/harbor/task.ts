/** One Harbor task, read from its folder. */
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BadRow, type Fields, isObject } from 'ng-gym';
import { readText } from 'ng-gym/toolkit';
import type { Grading, Image, Variables, WorkspaceSpec } from 'ng-gym/workspace';
import { parse } from 'yaml';
import type { Config } from './config.ts';
import { type Environment, readTaskFile, type TaskFile } from './toml.ts';

export interface HarborTask {
  readonly path: string;
  readonly file: TaskFile;
  readonly instruction: string;
  readonly metadata: Fields;
  readonly workspace: WorkspaceSpec;
  readonly grading: Omit<Grading, 'services' | 'undoes'>;
  /** Absent if it has no `solution/solve.sh`. */
  readonly solution?: { readonly folder: string; readonly env: Variables };
  /** Of the agent's own time. */
  readonly timeLimitS: number;
  /** The deadline of one command. */
  readonly commandS: number;
  /** The keys that would give it the network that it asks for. */
  readonly denied: readonly string[];
}

const CANARY = /^(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)+/i;
const COMPOSE_FILES = ['docker-compose.yaml', 'docker-compose.yml', 'compose.yaml', 'compose.yml'];
const [HARBOR_TIMEOUT_S, AGENT_TIMEOUT_S] = [600, 3600];

/** The first thing that the task asks for and ng lacks. */
function lacking(path: string, { environment = {}, steps }: TaskFile): string | undefined {
  const compose = COMPOSE_FILES.map((name) => join(path, 'environment', name)).find(existsSync);
  const services = compose && parse(readText(compose))?.services;
  const wants = {
    'several steps': steps?.length,
    'a Compose file with more than a plain main service':
      isObject(services) &&
      (Object.keys(services).some((name) => name !== 'main') ||
        Object.keys(services.main ?? {}).some((key) => key !== 'build')),
    'MCP servers': environment.mcp_servers?.length,
    'a GPU': environment.gpus,
    Windows: environment.os?.toLowerCase() === 'windows',
  };
  return Object.entries(wants).find(([, wanted]) => wanted)?.[0];
}

function demandScript(path: string): void {
  if (!existsSync(path)) throw new BadRow(`${path} is missing; add it`);
  if (/^(?:\ufeff|[^\n]*\r\n)/.test(readFileSync(path, 'utf8'))) {
    throw new BadRow(
      `${path} has Windows line ends or a byte-order mark, which a shell cannot run; convert it with dos2unix`,
    );
  }
}

/** A task is often somebody else's, so it gets only those of the host's variables that the config lists. */
function variablesOf(given: Variables = {}, { pass_env }: Config): Variables {
  const entries = Object.entries(given).map(([key, value]) => {
    const [, name, fallback] = /^\$\{([^}:]+)(?::-(.*))?\}$/.exec(value) ?? [];
    const found = name ? ((pass_env.includes(name) ? process.env[name] : undefined) ?? fallback) : value;
    if (found === undefined) throw new BadRow(`its env wants the host's ${name}; set that, and list it in pass_env`);
    return [key, found];
  });
  return Object.fromEntries(entries);
}

function imageOf(
  context: string,
  { docker_image, build_timeout_sec = HARBOR_TIMEOUT_S }: Environment,
): Image | undefined {
  if (docker_image) return { name: docker_image };
  return existsSync(join(context, 'Dockerfile')) ? { context, timeoutS: build_timeout_sec } : undefined;
}

/** Hosts cannot be told apart here, so a list of them means none. */
function wantsNetwork(mode: string | undefined, { network_mode, allow_internet }: Environment): boolean {
  return (mode ?? network_mode ?? (allow_internet === false ? 'no-network' : 'public')) === 'public';
}

const megabytesOf = ({ memory_mb, memory }: Environment): number | undefined =>
  memory_mb ?? (memory ? Math.ceil(Number.parseFloat(memory) * (/g/i.test(memory) ? 1024 : 1)) : undefined);

/** Throws `BadRow`. */
export function readTask(path: string, config: Config): HarborTask {
  const at = (...names: string[]): string => join(path, ...names);
  if (!existsSync(path)) throw new BadRow(`there is no task at ${path}; check task_path`);
  if (!existsSync(at('task.toml'))) throw new BadRow(`${at('task.toml')} is missing; add it, though it may be empty`);
  const file = readTaskFile(at('task.toml'));
  const wanted = lacking(path, file);
  if (wanted)
    throw new BadRow(`${path} needs ${wanted}, which ng does not offer; leave it out, or pass --skip-bad-rows`);
  const { environment = {}, agent = {}, verifier = {}, artifacts = [] } = file;
  const text = existsSync(at('instruction.md')) ? readText(at('instruction.md')) : '';
  const instruction = text.replace(/\r\n?/g, '\n').replace(CANARY, '').trim();
  if (!instruction) throw new BadRow(`${at('instruction.md')} is missing or empty; say there what is to be done`);

  const image = imageOf(at('environment'), environment);
  const isSeparate = (verifier.environment_mode ?? (verifier.environment && 'separate')) === 'separate';
  const graderImage = isSeparate ? imageOf(at('tests'), verifier.environment ?? {}) : undefined;
  if (graderImage && !image) throw new BadRow(`${path} has an image for its grader alone; give the agent one too`);
  const bringsTests = graderImage && ('context' in graderImage || !existsSync(at('tests/test.sh')));
  if (!bringsTests) demandScript(at('tests/test.sh'));
  const hasSolution = existsSync(at('solution/solve.sh'));
  if (hasSolution) demandScript(at('solution/solve.sh'));

  const agentWants = wantsNetwork(agent.network_mode, environment);
  const graderWants = wantsNetwork(verifier.network_mode, verifier.environment ?? environment);
  const graderMay = config.sandbox.network || config.grader_network;
  const isCopied = existsSync(at('environment')) && !existsSync(at('environment/Dockerfile'));
  const sources = artifacts.map((artifact) => (typeof artifact === 'string' ? artifact : artifact.source));
  return {
    path,
    file,
    instruction,
    metadata: JSON.parse(JSON.stringify(file.metadata ?? {})),
    workspace: {
      image,
      workdir: environment.workdir,
      copies: isCopied ? [{ from: at('environment'), to: '.' }] : [],
      env: variablesOf(environment.env, config),
      user: agent.user?.toString(),
      network: agentWants && config.sandbox.network,
      memoryMb: megabytesOf(environment),
      hidden: [dirname(path)],
    },
    grading: {
      tests: bringsTests ? undefined : at('tests'),
      env: variablesOf({ ...verifier.environment?.env, ...verifier.env }, config),
      user: verifier.user?.toString(),
      network: graderWants && graderMay,
      timeoutS: verifier.timeout_sec ?? HARBOR_TIMEOUT_S,
      separate: isSeparate ? { image: graderImage, artifacts: ['/logs/artifacts', ...sources] } : undefined,
    },
    solution: hasSolution ? { folder: at('solution'), env: variablesOf(file.solution?.env, config) } : undefined,
    timeLimitS: agent.timeout_sec ?? AGENT_TIMEOUT_S,
    commandS: Math.min(config.command_timeout_s, agent.timeout_sec ?? Number.POSITIVE_INFINITY),
    denied: [
      graderWants && !graderMay && 'grader_network',
      agentWants && !config.sandbox.network && 'sandbox.network',
    ].filter((key) => key !== false),
  };
}
