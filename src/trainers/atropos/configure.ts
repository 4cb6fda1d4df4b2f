/** Lays Atropos's settings over one of our configs. */
import { propertiesOf, type Schema } from '../../config/conform.ts';
import type { Graph, ServerNode } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { present } from '../../models/dialects/fields.ts';
import { resourcesOf } from '../../runs/routing.ts';
import { log } from '../../support/log.ts';
import { hasOnlyGenerate } from '../generate.ts';
import { agentsOf, policiesOf } from '../policy.ts';
import { type AtroposArguments, coerced, type Given, unknownSetting } from './flags.ts';
import type { Mode } from './settings.ts';

/** Loads the user's config, with some values laid over it. */
export type Loader = (values: Fields) => Promise<Graph>;

/** The agents that play one agent's tasks. */
export interface Cast {
  readonly train: string;
  readonly evaluate: string;
  /** Whether one episode gives a group a turn, instead of being one member of a group. */
  readonly perTurn: boolean;
}

export interface Configured {
  /** The user's config, from which tasks are read. */
  readonly graph: Graph;
  /** The same, with the agents that `casts` adds. */
  readonly running: Graph;
  readonly casts: ReadonlyMap<string, Cast>;
  readonly groupSize: number;
}

type Values = Record<string, unknown>;

const [BEST_OF_G, ONE_A_TURN] = ['best_of_g_agent', 'step_agent'];
const SAMPLING = ['temperature', 'top_p'];
/** The keys of a model server that the `policy_*` values stand for. */
const ENDPOINT_KEYS = [
  ['base_url', 'api_key', 'model'],
  ['openai_base_url', 'openai_api_key', 'openai_model'],
];

function put(values: Values, path: readonly string[], value: unknown): void {
  let within = values;
  for (const key of path.slice(0, -1)) {
    if (!Object.hasOwn(within, key) || !isObject(within[key])) within[key] = {};
    within = within[key] as Values;
  }
  within[path.at(-1) as string] = value;
}

const pathOf = ({ name, type, impl }: ServerNode): string[] => [name, type, impl];
const keysOf = (node: ServerNode | undefined): Record<string, Schema> =>
  propertiesOf((node?.definition?.config ?? {}) as Schema);

/** Sets the keys that belong to an agent or to its resources server. The server has first claim to a name. */
function placeOthers(graph: Graph, others: readonly Given[], values: Values): void {
  const agents = agentsOf(graph);
  const keys = agents.flatMap((agent) => Object.keys({ ...keysOf(agent), ...keysOf(resourcesOf(graph, agent)) }));
  const known = [...SAMPLING, ...keys].map((name) => `env.${name}`);
  const problems: string[] = [];
  for (const setting of others) {
    const [key = '', ...within] = setting.name.split('.').slice(1);
    const owners = agents.flatMap((agent) => {
      const server = resourcesOf(graph, agent);
      const both = [server, agent].filter((node) => Object.hasOwn(keysOf(node), key)) as ServerNode[];
      // An agent's own value would hide the server's. Its max_steps is another thing: a cap on its loop.
      return both.length > 1 && (key === 'max_steps' || agent.config[key] == null) ? both.slice(0, 1) : both;
    });
    for (const node of owners) {
      const schema = within.length > 0 ? {} : (keysOf(node)[key] as Schema);
      put(values, [...pathOf(node), key, ...within], coerced(setting.value, schema));
    }
    if (owners.length > 0) continue;
    if (SAMPLING.includes(key)) put(values, ['responses_create_params', key], coerced(setting.value, {}));
    else if (key === 'vf_env_name' || key === 'env_args') {
      problems.push(`${setting.place} is for a verifiers agent, which the config lacks; use configs/verifiers.yaml`);
    } else problems.push(unknownSetting(setting, known));
  }
  if (problems.length > 0) throw new UsageError(problems);
}

/** Sets `--openai.*` on the policy's own block, where it beats whatever the config says. */
function placeEndpoint(graph: Graph, { openai }: AtroposArguments, mode: Mode, values: Values): void {
  const { base_url, api_key, model_name, timeout, num_max_requests_at_once, server_type } = openai;
  const wantsIds = mode !== 'evaluate' && (server_type === 'vllm' || server_type === 'sglang');
  for (const node of policiesOf(graph)) {
    const keys = keysOf(node);
    const names = ENDPOINT_KEYS.find(([url]) => (url as string) in keys);
    if (!names) continue;
    const set = (key: string, value: unknown): void => {
      if (value && key in keys && String(node.config[key]) !== String(value))
        put(values, [...pathOf(node), key], value);
    };
    for (const [index, value] of [base_url, api_key, model_name].entries()) set(names[index] as string, value);
    set('timeout_s', timeout);
    set('max_concurrent_requests', num_max_requests_at_once);
    if (!wantsIds) continue;
    if ('return_token_id_information' in keys) set('return_token_id_information', true);
    else if (node.name !== 'policy_model') {
      throw new UsageError(`--openai.server_type ${server_type}: ${node.name} gives no ids; make it a vllm_model`);
    }
  }
}

/** Whether an agent is trained a turn at a time: it samples groups itself, or its environment has a size for them. */
const playsPerTurn = (graph: Graph, agent: ServerNode): boolean =>
  agent.impl === BEST_OF_G || (agent.impl === ONE_A_TURN && 'group_size' in keysOf(resourcesOf(graph, agent)));

function groupSizeOf(graph: Graph): number {
  const [agent] = agentsOf(graph);
  if (!agent || !playsPerTurn(graph, agent)) return agent?.impl === 'verifiers' ? 8 : 4;
  return Number(agent.config.group_size ?? resourcesOf(graph, agent)?.config.group_size ?? 16);
}

/** A turn-based agent gets two stand-ins: one that samples a group a turn, and one that samples a single reply. */
function castOf(graph: Graph, agent: ServerNode, groupSize: number, values: Values): Cast {
  if (!playsPerTurn(graph, agent)) return { train: agent.name, evaluate: agent.name, perTurn: false };
  const { host, port, datasets, entrypoint, group_size, ...block } = agent.config;
  const { tiebreak_token_factor, max_trajectory_tokens, ...plain } = block;
  const cast = { train: `${agent.name}_train`, evaluate: `${agent.name}_eval`, perTurn: true };
  values[cast.train] = { [agent.type]: { [BEST_OF_G]: { ...block, group_size: groupSize } } };
  values[cast.evaluate] = { [agent.type]: { [ONE_A_TURN]: plain } };
  return cast;
}

/** `vllm` and `sglang` are engines that return their own token ids, which takes a `vllm_model`. */
function enginePolicy(graph: Graph, { openai }: AtroposArguments, mode: Mode): Fields | undefined {
  const policy = policiesOf(graph).find(({ name }) => name === 'policy_model');
  if (mode === 'evaluate' || !/vllm|sglang/.test(openai.server_type ?? '') || policy?.impl !== 'openai_model') return;
  const { extra_body, openai_default_headers: default_headers, timeout_s, max_retries } = policy.config;
  const { max_concurrent_requests, requests_per_minute } = policy.config;
  const limits = { timeout_s, max_retries, max_concurrent_requests, requests_per_minute };
  // Atropos's environments see a reply as the engine wrote it, think tags and all.
  const ids = { return_token_id_information: true, request_prompt_and_generation_token_ids: true };
  return present({ extra_body, default_headers, ...limits, ...ids, preserve_reasoning_in_assistant_content: true });
}

/** The engine of Atropos's example trainer has no chat API, so the chat template is applied here. */
async function engineBlock(graph: Graph, { env, openai }: AtroposArguments, engine: Fields): Promise<Fields> {
  const { config } = graph.servers.get('policy_model') as ServerNode;
  const [url] = [openai.base_url || config.openai_base_url].flat();
  const isBare =
    openai.server_type === 'vllm' && (await hasOnlyGenerate(String(url), openai.api_key || config.openai_api_key));
  if (!isBare) return { vllm_model: engine };
  const { request_prompt_and_generation_token_ids, preserve_reasoning_in_assistant_content, ...shared } = engine;
  const { openai_base_url: base_url, openai_model: model, openai_api_key: api_key } = config;
  const tokenizer = env.tokenizer_name ?? (openai.tokenizer_name === 'none' ? null : openai.tokenizer_name);
  return { generate_model: present({ ...shared, base_url, model, api_key, tokenizer }) };
}

/** Loads a config with Atropos's settings in place. */
export async function configure(load: Loader, given: AtroposArguments, mode: Mode): Promise<Configured> {
  const { env, openai, others } = given;
  if (openai.server_type === 'trl') {
    throw new UsageError("--openai.server_type trl: TRL's server has no chat API; serve the model with vllm or sglang");
  }
  if (env.thinking_mode || env.max_reasoning_tokens || env.custom_thinking_prompt) {
    const names = '--env.thinking_mode, --env.max_reasoning_tokens and --env.custom_thinking_prompt';
    log.warn(`${names} change nothing here; use --env.reasoning_effort, or the policy's extra_body`);
  }
  const endpoint = present({
    policy_base_url: openai.base_url || undefined,
    policy_model_name: openai.model_name,
    policy_api_key: openai.api_key || undefined,
  });
  const values: Values = {};
  // A config that has its own policy would warn of policy_* values that it does not read.
  let graph = await load(values).catch(() => load(Object.assign(values, endpoint)));
  placeOthers(graph, others, values);
  const engine = enginePolicy(graph, given, mode);
  if (engine) {
    const policy_model = { responses_api_models: await engineBlock(graph, given, engine) };
    graph = await load({ ...endpoint, policy_model }).catch(() => {
      const fix = 'make it a vllm_model, or leave it out of the config';
      throw new UsageError(`--openai.server_type ${openai.server_type}: policy_model is an openai_model; ${fix}`);
    });
    Object.assign(values, endpoint, { policy_model });
  }
  placeEndpoint(graph, given, mode, values);
  graph = await load(values);

  const groupSize = env.group_size ?? groupSizeOf(graph);
  const twins: Values = {};
  const casts = new Map(agentsOf(graph).map((agent) => [agent.name, castOf(graph, agent, groupSize, twins)]));
  const running = Object.keys(twins).length > 0 ? await load({ ...values, ...twins }) : graph;
  return { graph, running, casts, groupSize };
}
