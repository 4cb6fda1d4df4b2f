import { type ConfigProblem, Nullable, ResourcesRef, type Static, Type } from 'ng-gym';
import { WorkspaceConfig } from 'ng-gym/workspace';

const Scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);

const Server = Type.Object({
  command: Nullable(Type.String({ description: 'A program that speaks MCP on its standard streams' })),
  args: Type.Array(Scalar, { default: [] }),
  env: Type.Record(Type.String(), Scalar, { default: {}, description: "It gets none of the host's" }),
  url: Nullable(Type.String({ pattern: '^https?://', description: 'A server that speaks Streamable HTTP' })),
  headers: Type.Record(Type.String(), Type.String(), { default: {} }),
  type: Nullable(Type.Enum(['stdio', 'http', 'streamable-http'], { description: "Other clients' files have it" })),
});
export type Server = Static<typeof Server>;

export const Config = Type.Object({
  mcp_servers: Type.Record(Type.String(), Server, { minProperties: 1 }),
  resources_server: ResourcesRef({ description: 'The server that verifies' }),
  sandbox: WorkspaceConfig(),
});
export type Config = Static<typeof Config>;

export function checkConfig({ config }: { config: Config }): ConfigProblem[] {
  return Object.entries(config.mcp_servers)
    .filter(([, { command, url }]) => Boolean(command) === Boolean(url))
    .map(([name]) => ({ key: `mcp_servers.${name}`, message: 'needs either a command or a url; give one of them' }));
}
