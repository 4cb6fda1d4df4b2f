/** What each model would be sent for a task. Stand-ins answer, so that no model is called. */
import type { Graph, ServerNode } from '../config/graph.ts';
import { defineModelServer, type ResourcesDefinition } from '../contract/define.ts';
import type { Episode } from '../contract/episode.ts';
import { Failure } from '../contract/failure.ts';
import { assistantMessage, responseOf, usageOf } from '../contract/items.ts';
import type { Call, ModelLink } from '../contract/links.ts';
import type { ModelResponse, ResponseParams, Row } from '../contract/wire.ts';
import { resourcesOf } from '../runs/routing.ts';
import type { InputTask } from '../runs/tasks.ts';
import { playGroup, repeatsOf } from '../runtime/groups/play.ts';
import { reachableFrom } from '../runtime/reach.ts';
import { Runtime } from '../runtime/runtime.ts';
import { takesSandbox } from '../sandbox/config.ts';

export interface ShownRequest {
  /** `policy`, `judge`, or `seat` for one that is not trained. */
  readonly to: 'policy' | 'judge' | 'seat';
  readonly model: string;
  readonly request: ResponseParams;
}

export interface Preview {
  readonly place: string;
  readonly agent: string;
  readonly requests: readonly ShownRequest[];
  /** A reply that would earn full marks, where the server can tell. */
  readonly gold?: string;
  /** Why the requests may not be all. */
  readonly note?: string;
}

/** Boxed, since some servers ask their judge only about a boxed answer. */
const ANSWER = "\\boxed{\\text{the policy's answer}}";
const MOST_CALLS = 200;

/** Whether a server can be started, and played, with no effect outside this process. */
const isInert = ({ type, placement, definition }: ServerNode): boolean =>
  type === 'responses_api_models' ||
  (definition !== undefined &&
    (placement.kind === 'local' || placement.kind === 'process') &&
    !takesSandbox(definition.config) &&
    !('findTools' in definition) &&
    !('vf_env_name' in ((definition.config as { properties?: object } | undefined)?.properties ?? {})));

/** Plays one episode on stand-ins, and gives the first request of each seat and all those of the judges. */
async function requestsOf(graph: Graph, agent: string, row: Row): Promise<Pick<Preview, 'requests' | 'note'>> {
  const nodes = reachableFrom(graph, [agent]);
  const judges = nodes
    .filter(({ type }) => type === 'resources_servers')
    .flatMap(({ refs }) => refs.map(({ name }) => name));
  const requests = new Map<string, ShownRequest>();
  let calls = 0;
  const answer = async (
    to: ShownRequest['to'],
    model: string,
    request: ResponseParams,
    call: Call,
  ): Promise<ModelResponse> => {
    if (++calls > MOST_CALLS) throw new Failure('cancelled', 'the episode goes on');
    // Later turns of a conversation begin as its first does.
    const key = JSON.stringify([to, model, to === 'judge' ? request.input : request.input[0]]);
    if (!requests.has(key)) requests.set(key, { to, model, request });
    const text = call.labels?.[0] ?? (to === 'policy' ? ANSWER : "(another model's reply)");
    return responseOf('stand-in', [assistantMessage(text)], { usage: usageOf(0, 0) });
  };
  const standIn = defineModelServer({
    respond: (params, { name, call }) =>
      answer(call.labels || judges.includes(name) ? 'judge' : 'seat', name, params, call),
  });
  const adapted = nodes.map((node): [string, ServerNode] => [
    node.name,
    {
      ...node,
      placement: { kind: 'local' },
      ...(node.type === 'responses_api_models' && { definition: standIn, refs: [] }),
    },
  ]);
  const settings = { ...graph.settings, judge_cache: null };
  const runtime = await Runtime.start({ ...graph, settings, servers: new Map(adapted) });
  try {
    const policy = ({ name }: ModelLink): ModelLink => ({
      name,
      respond: (params, call) => answer('policy', name, params, call),
    });
    const link = runtime.agent(agent);
    const members = repeatsOf(row, link.scoresGroups ? 2 : 1, { id: 'show', policy });
    const [episode] = await playGroup(link, members, { signal: new AbortController().signal, tries: 1 });
    const { ok, errors } = episode as Episode;
    const note =
      ok || errors[0]?.failure_kind === 'judge_failed' ? undefined : `The trial ended early: ${errors[0]?.message}`;
    return { requests: [...requests.values()], note };
  } finally {
    await runtime.close();
  }
}

export async function previewOf(graph: Graph, task: Extract<InputTask, { problem?: undefined }>): Promise<Preview> {
  const { place, agent, row } = task;
  const server = resourcesOf(graph, graph.servers.get(agent) as ServerNode);
  const gold = (server?.definition as ResourcesDefinition | undefined)?.goldAnswer?.(row, server?.config ?? {});
  const outside = reachableFrom(graph, [agent]).find((node) => !isInert(node));
  if (!outside) return { place, agent, gold, ...(await requestsOf(graph, agent, row)) };
  const note = `${outside.name} is not started for this, so what it adds to the request, or asks a judge, is not shown`;
  return {
    place,
    agent,
    gold,
    requests: [{ to: 'policy', model: 'policy_model', request: row.responses_create_params }],
    note,
  };
}
