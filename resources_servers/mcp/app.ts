import {
  AnyObject,
  BadRow,
  type CallContext,
  defineResourcesServer,
  messageOf,
  Nullable,
  Type,
  tool,
  UsageError,
} from 'ng-gym';
import { verifyAsItIs } from 'ng-gym/toolkit';
import { Config, checkConfig } from './config.ts';
import type { Connection } from './connection.ts';
import { type Connections, McpServers } from './servers.ts';

/** A stdio server takes about 70 MB. */
const MOST_SESSIONS = 64;
const VERIFIER_KEYS = ['verifier', 'verifier_server', 'verify_server'];

export default defineResourcesServer({
  description: "The tools of MCP servers, with another server's reward",
  config: Config,
  checkConfig,
  misplacedKeys: {
    ...Object.fromEntries(VERIFIER_KEYS.map((key) => [key, 'name the server that verifies under resources_server'])),
    mcpServers: 'rename it to mcp_servers',
  },
  task: Type.Object({
    files: Nullable(Type.Record(Type.String(), Type.String(), { description: "Texts for the rollout's /app" })),
  }),
  rescore: 'stateless',

  prepare(record, { config, prepareFor }) {
    const row = prepareFor(config.resources_server, record);
    if (row.responses_create_params.tools && !(record.responses_create_params as { tools?: unknown })?.tools) {
      throw new BadRow(
        `${config.resources_server.name} has tools of its own, which nothing would run; name a server that only verifies`,
      );
    }
    return row;
  },

  setup: (context) => McpServers.start(context),
  teardown: (servers) => servers.close(),
  maxSessions: () => MOST_SESSIONS,
  session: ({ files }, { state }): Promise<Connections> => state.connect(files ?? {}),
  closeSession: (connections) => connections.close(),

  async findTools({ state, name }) {
    const connections = await state
      .connect()
      .catch((error) => Promise.reject(new UsageError(`${name}: ${messageOf(error)}`)));
    const listing = [...connections.byName].map(async ([server, own]) =>
      (await own.tools()).map((spec) => ({ server, spec })),
    );
    const found = (await Promise.all(listing).finally(connections.close)).flat();
    const entries = found.map(({ server, spec }) => {
      const isShared = found.some((other) => other.server !== server && other.spec.name === spec.name);
      const { $schema, ...parameters } = spec.inputSchema;
      const run = (
        args: Record<string, unknown>,
        { byName }: Connections,
        { call }: CallContext<Config, McpServers>,
      ): unknown => (byName.get(server) as Connection).call(spec.name, args, call.signal);
      return [
        `${isShared ? `${server}__` : ''}${spec.name}`.replace(/[^\w-]/g, '_'),
        tool(AnyObject(parameters), run, spec.description),
      ];
    });
    return Object.fromEntries(entries);
  },

  verify: ({ task, response, config, link, call }) => verifyAsItIs(link(config.resources_server), task, response, call),
});
