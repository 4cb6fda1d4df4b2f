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
const LONGEST_BURST_MS = 250;

/** The name by which others reach a bound address. */
export const reachableHost = (host: string): string => (host === '0.0.0.0' || host === '::' ? hostname() : host);

export function urlOf({ host, port }: Address): string {
  const name = reachableHost(host);
  return `http://${name.includes(':') ? `[${name}]` : name}:${port}`;
}

/**
 * Node accepts one connection in each turn of its loop. If each turn also did a request's work, a trainer's burst would
 * overflow the system's queue, and have its connections reset. So requests wait, briefly, while connections arrive.
 */
function acceptFirst(server: Server, handler: RequestListener): void {
  let waiting: Parameters<RequestListener>[] | undefined;
  let [arrived, since] = [false, 0];
  const look = (): void => {
    if (arrived && performance.now() - since < LONGEST_BURST_MS) {
      arrived = false;
      setImmediate(look);
      return;
    }
    const ready = waiting ?? [];
    waiting = undefined;
    for (const [request, response] of ready) if (!request.destroyed) handler(request, response);
  };
  server.on('connection', () => {
    arrived = true;
    if (waiting) return;
    [waiting, since] = [[], performance.now()];
    setImmediate(look);
  });
  server.on('request', (request, response) =>
    waiting ? waiting.push([request, response]) : handler(request, response),
  );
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
  const server = createServer({ keepAliveTimeout: IDLE_MS });
  acceptFirst(server, handler);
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

/** A loopback address that is free now, for a process that has to be told its port. */
export async function freeAddress(): Promise<Omit<Listener, 'close'>> {
  const { close, ...address } = await listen(() => {}, '127.0.0.1', [0], 'fewer open connections');
  await close();
  return address;
}
