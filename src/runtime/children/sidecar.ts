/** What an agent needs to have another program play its episodes. Loaded on demand, by `loadSidecarTools`. */
import { randomUUID } from 'node:crypto';
import type { Launch } from '../../contract/launch.ts';
import type { Call, Log } from '../../contract/links.ts';
import { freeAddress } from '../../support/http/listen.ts';
import { log as processLog } from '../../support/log.ts';
import { Peer } from '../remote/peer.ts';
import { listeningAt, Supervisor } from './supervisor.ts';

export { toMessages } from '../../models/dialects/chat/messages.ts';
export { namedInterpreter, pythonEnvironment } from '../../support/python-environment.ts';
export { ChatRelay } from '../http/chat-relay.ts';
export { completionOf, OutsideLoop, paramsOf } from '../outside-loop.ts';

/** A helper process that answers JSON on a loopback port. It is started again if it dies. */
export class Sidecar {
  private constructor(
    private readonly child: Supervisor,
    private readonly peer: Peer,
  ) {}

  /** Resolves once the process listens on `port`. It should demand `token` as a bearer token. */
  static async start(
    name: string,
    launch: (access: { port: number; token: string }) => Launch,
    log: Log = processLog,
  ): Promise<Sidecar> {
    const free = await freeAddress();
    const token = randomUUID();
    const child = new Supervisor({ name, log, launch: launch({ port: free.port, token }), start: listeningAt(free) });
    const sidecar = new Sidecar(child, new Peer({ name, url: free.url, token, process: child }));
    await child.ready().catch(async (error) => {
      await sidecar.stop();
      throw error;
    });
    return sidecar;
  }

  /** Throws a `Failure` if the process dies under the request, or answers with an error status. */
  post(route: string, body: unknown, call: Call): Promise<unknown> {
    return this.peer.json(route, body, call, 'agent_run_error');
  }

  async stop(): Promise<void> {
    await this.peer.close();
    await this.child.stop();
  }
}
