/** The model that a trainer trains, and where its tokens come from. */

import type { Graph, ServerNode } from '../config/graph.ts';
import { allAgents } from '../config/graph.ts';
import type { AgentDefinition, ModelDefinition } from '../contract/define.ts';
import type { ModelLink } from '../contract/links.ts';
import type { Fields } from '../contract/wire.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { log } from '../support/log.ts';

const PROBE_MS = 15_000;

export const agentsOf = (graph: Graph): ServerNode[] =>
  allAgents(graph).filter(({ name }) => name === (graph.settings.agent_name ?? name));

/** The model servers of the trainable seats. */
export function policiesOf(graph: Graph): ServerNode[] {
  const names = agentsOf(graph).flatMap(({ definition, config, refs }) => {
    if (!definition) return refs.filter(({ type }) => type === 'responses_api_models').map(({ name }) => name);
    const seats = Object.values((definition as AgentDefinition).seats(config));
    return seats.filter(({ trainable }) => trainable).map(({ model_server }) => model_server.name);
  });
  return [...new Set(names)].flatMap((name) => graph.servers.get(name) ?? []);
}

/** A model server's model and endpoints. */
export const identityOf = (node: ServerNode | undefined): { model?: string; urls?: readonly string[] } =>
  (node?.definition as ModelDefinition | undefined)?.identify?.(node?.config ?? {}) ?? {};

/** The switches that the policy's engine gives its chat template. */
export const templateKwargsOf = (graph: Graph): Fields | undefined =>
  policiesOf(graph)[0]?.config.chat_template_kwargs as Fields | undefined;

/** Whether every policy gives token ids: its config says so, or a reply of one token shows it. */
export async function givesTokenIds(runtime: Runtime, policies: readonly ServerNode[]): Promise<boolean> {
  for (const { name, config } of policies) {
    if (config.return_token_id_information === true) continue;
    const model: ModelLink = runtime.link({ type: 'responses_api_models', name });
    const call = { id: 'probe', signal: AbortSignal.timeout(PROBE_MS), deadline: Date.now() + PROBE_MS };
    const reply = await model
      .respond({ input: [{ role: 'user', content: 'Hello.' }], max_output_tokens: 1 }, call)
      .catch((error: Error) => log.warn(`${name} did not answer a probe for token ids: ${error.message}`));
    if (!reply?.output.at(-1)?.generation_token_ids) return false;
  }
  return true;
}
