import { messageOf, type SetupContext, UsageError } from 'ng-gym';
import { type Workspace, Workspaces } from 'ng-gym/workspace';
import type { Config } from './config.ts';
import type { Connection } from './connection.ts';
import { type Program, programOf } from './program.ts';

/** One rollout's servers. Those on stdio share its workspace. */
export interface Connections {
  readonly byName: ReadonlyMap<string, Connection>;
  close(): Promise<void>;
}

export class McpServers {
  private constructor(
    private readonly config: Config,
    private readonly workspaces: Workspaces | undefined,
    private readonly programs: ReadonlyMap<string, Program>,
  ) {}

  /** Only a stdio server needs a sandbox. */
  static async start(context: SetupContext<Config>): Promise<McpServers> {
    const local = Object.entries(context.config.mcp_servers).filter(([, { command }]) => command);
    const workspaces = local.length > 0 ? await Workspaces.start(context) : undefined;
    const programs = new Map<string, Program>();
    try {
      for (const [name, server] of local)
        programs.set(name, await programOf(server, workspaces as Workspaces, context));
    } catch (error) {
      await workspaces?.close();
      throw new UsageError(messageOf(error));
    }
    return new McpServers(context.config, workspaces, programs);
  }

  async connect(files: Readonly<Record<string, string>> = {}): Promise<Connections> {
    const { Connection } = await import('./connection.ts');
    const { sandbox, mcp_servers } = this.config;
    const copies = [...this.programs.values()].flatMap((program) => program.copies);
    const workspace = await this.workspaces?.open({ copies, network: sandbox.network });
    const all = Object.entries(mcp_servers).map(([name, server]) => {
      const launch = this.programs.get(name)?.launch;
      return new Connection(name, server, launch && { workspace: workspace as Workspace, launch });
    });
    const close = async (): Promise<void> => void (await Promise.all([...all, workspace].map((each) => each?.close())));
    try {
      await workspace?.write(files);
      await Promise.all(all.map((connection) => connection.open()));
    } catch (error) {
      await close();
      throw error;
    }
    return { byName: new Map(all.map((connection) => [connection.name, connection])), close };
  }

  async close(): Promise<void> {
    await this.workspaces?.close();
  }
}
