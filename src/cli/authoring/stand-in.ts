import type { Graph, ServerNode } from '../../config/graph.ts';
import { defineModelServer, type ModelDefinition } from '../../contract/define.ts';
import { assistantMessage, responseOf, usageOf } from '../../contract/items.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { ModelResponse } from '../../contract/wire.ts';

/** Takes the embedded model's place as a judge, and always says no. */
export class StandIn {
  calls = 0;

  readonly definition: ModelDefinition = defineModelServer({
    respond: async (params, { call }) => {
      this.calls++;
      // Upstream's servers do not say which labels they want, but their prompts end by naming them.
      const named = stringifyJson(params.input).match(/\[\[[^[\]]{1,20}\]\]/g);
      const label = call.labels?.[1] ?? call.labels?.[0] ?? named?.at(-1) ?? 'NO';
      return responseOf('stand-in', [assistantMessage(label)], { usage: usageOf(0, 1) });
    },
  });
}

/**
 * A real judge's replies are played again in later rollouts, so that its sampling is not blamed on the server. Within
 * one rollout a repeated question is a retry or another vote, and gets a reply of its own.
 */
function remembering(definition: ModelDefinition): ModelDefinition {
  const replies = new Map<string, ModelResponse>();
  const asked = new Map<string, number>();
  return {
    ...definition,
    async respond(params, context) {
      const question = stringifyJson(params);
      const inRollout = context.call.id + question;
      const nth = (asked.get(inRollout) ?? 0) + 1;
      asked.set(inRollout, nth);
      const key = nth + question;
      const reply = replies.get(key) ?? (await definition.respond(params, context));
      if (!replies.has(key)) replies.set(key, reply);
      return replies.get(key) ?? reply;
    },
  };
}

/** The graph as it is checked: on free loopback ports, and with nothing to download. */
export function rehearsalOf(graph: Graph, standIn: StandIn): Graph {
  const adapt = ({ host, port, ...node }: ServerNode): ServerNode => {
    if (node.impl === 'embedded_model' && node.placement.kind !== 'url') {
      return { ...node, definition: standIn.definition, placement: { kind: 'local' } };
    }
    const { definition } = node;
    return definition?.type === 'responses_api_models' ? { ...node, definition: remembering(definition) } : node;
  };
  return {
    ...graph,
    servers: new Map([...graph.servers].map(([name, node]) => [name, adapt(node)])),
    settings: { ...graph.settings, default_host: '127.0.0.1' },
  };
}
