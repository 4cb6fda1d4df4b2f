import type { Graph, ServerNode } from '../../config/graph.ts';
import {
  AGGREGATE_SCHEMA,
  CHAT_PARAMS_SCHEMA,
  RESPONSE_PARAMS_SCHEMA,
  RESPONSE_SCHEMA,
  VERIFY_SCHEMA,
} from '../../contract/schemas.ts';
import { PACKAGE_VERSION } from '../../support/paths.ts';
import { nextInLine } from '../rows/rows.ts';

type Route = readonly [path: string, summary: string, body?: object, reply?: object];

const ANY = { type: 'object' };
const text = { type: ['string', 'null'] };
const SCORED = {
  type: 'object',
  required: ['reward', 'response', 'mask_sample'],
  properties: {
    reward: { type: 'number', description: 'No score if mask_sample is true' },
    response: RESPONSE_SCHEMA,
    mask_sample: { type: 'boolean' },
    failure_kind: text,
    failure_reason: text,
  },
};
const EPISODE = {
  type: 'object',
  required: ['id', 'env', 'ok', 'errors', 'traces'],
  properties: { ok: { type: 'boolean' } },
};
const AGGREGATE: Route = ['/aggregate_metrics', 'Metrics over scored rollouts', AGGREGATE_SCHEMA];

/** A row's fields, from this server and those that it hands rows on to. None is required, since `prepare` may supply it. */
function rowSchema(graph: Graph, node: ServerNode | undefined): { type: string; properties: object } {
  if (!node) return { type: 'object', properties: { responses_create_params: RESPONSE_PARAMS_SCHEMA } };
  const own = node.definition && 'task' in node.definition ? node.definition.task?.properties : undefined;
  const { properties } = rowSchema(graph, graph.servers.get(nextInLine(node)?.name ?? ''));
  return { type: 'object', properties: { ...properties, ...own } };
}

function routesOf(graph: Graph, node: ServerNode): Route[] {
  const { definition } = node;
  if (node.type === 'responses_api_models') {
    return [
      ['/v1/responses', "OpenAI's Responses API", RESPONSE_PARAMS_SCHEMA, RESPONSE_SCHEMA],
      ['/v1/chat/completions', "OpenAI's Chat Completions API", CHAT_PARAMS_SCHEMA],
      ['/v1/messages', "Anthropic's Messages API", ANY],
      ['/v1/messages/count_tokens', "An estimate of a Messages request's input tokens", ANY],
      ['/v1/models', 'The one model that it serves'],
    ];
  }
  const row = rowSchema(graph, node);
  const answered = { allOf: [row, VERIFY_SCHEMA] };
  if (definition?.type !== 'resources_servers') {
    const loop: Route = [
      '/v1/responses',
      'The loop alone, without seeding or scoring',
      RESPONSE_PARAMS_SCHEMA,
      RESPONSE_SCHEMA,
    ];
    return [
      ['/run', 'One scored rollout', row, SCORED],
      ['/episode', 'One episode, with all its traces', row, EPISODE],
      ['/group', 'A scored group of episodes for one task', ANY],
      ['/rescore', 'Scores a stored answer, with no policy call', answered, { anyOf: [EPISODE, { type: 'null' }] }],
      AGGREGATE,
      ...(definition?.type === 'responses_api_agents' && definition.respond ? [loop] : []),
    ];
  }
  const own = Object.entries({ ...definition.tools, ...definition.routes });
  return [
    ['/seed_session', 'Starts a session, and sets its cookie', row],
    ['/fork_session', 'Copies the session, and sets the cookie of the copy', ANY],
    ['/close_session', 'Ends the session', ANY],
    ['/verify', 'Scores an answer', answered, SCORED],
    ['/tools', 'Its tools, those that it found at its start included', undefined, { type: 'array' }],
    ['/reverify_mode', 'Whether verify needs the session', undefined, { type: 'string' }],
    AGGREGATE,
    ...own.map(([name, { description, parameters }]): Route => [`/${name}`, description ?? name, parameters, {}]),
  ];
}

/** A server's routes as an OpenAPI 3.1 document. */
export function openApiOf(graph: Graph, node: ServerNode): object {
  const json = (schema: object): object => ({ content: { 'application/json': { schema } } });
  const paths = [...routesOf(graph, node), ['/health', 'Whether it is up'] as Route].map(
    ([path, summary, body, reply = ANY]) => {
      const responses = {
        200: { description: 'Done', ...json(reply) },
        ...(body && { 422: { description: 'A bad body' } }),
      };
      return [path, body ? { post: { summary, requestBody: json(body), responses } } : { get: { summary, responses } }];
    },
  );
  const info = { title: node.name, description: node.definition?.description, version: PACKAGE_VERSION };
  return { openapi: '3.1.0', info, paths: Object.fromEntries(paths) };
}
