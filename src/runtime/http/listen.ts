import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { UsageError } from '../../contract/failure.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface Listener extends Address {
  readonly url: string;
  close(): Promise<void>;
}

/** Longer than any client keeps an idle connection, so that none is closed under a request. */
const IDLE_MS = 125_000;
const BACKLOG = 65_535;

/** The name by which others reach a bound address. */
export const reachableHost = (host: string): string => (host === '0.0.0.0' || host === '::' ? hostname() : host);

export function urlOf({ host, port }: Address): string {
  const name = reachableHost(host);
  return `http://${name.includes(':') ? `[${name}]` : name}:${port}`;
}

function bind(server: Server, { host, port }: Address): Promise<void> {
  return new Promise((resolve, reject) => {
    server.once('error', reject).listen({ host, port, backlog: BACKLOG }, () => {
      server.off('error', reject);
      resolve();
    });
  });
}

/** Binds the first of the ports that is free. Port 0 is any free one. `fix` names the key that chooses another. */
export async function listen(
  handler: RequestListener,
  host: string,
  ports: Iterable<number>,
  fix: string,
): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: IDLE_MS }, handler);
  let reason = 'the range is empty';
  for (const wanted of ports) {
    try {
      await bind(server, { host, port: wanted });
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      reason = code === 'EADDRINUSE' ? `port ${wanted} is in use` : message;
      if (code === 'EADDRINUSE') continue;
      break;
    }
    const { port } = server.address() as AddressInfo;
    const close = (): Promise<void> =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      });
    return { host, port, url: urlOf({ host, port }), close };
  }
  throw new UsageError(`cannot listen on ${host}: ${reason}; choose another with ${fix}`);
}
