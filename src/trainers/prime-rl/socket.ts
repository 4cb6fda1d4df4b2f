import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { isLoopback } from '../../support/http/url.ts';
import { log } from '../../support/log.ts';
import { importOnDemand } from '../../support/npm-package.ts';
import { cachePath, PACKAGE_ROOT } from '../../support/paths.ts';

/** As much of a ZeroMQ socket as is used here. */
export interface Socket extends AsyncIterable<Buffer[]> {
  readonly lastEndpoint: string;
  bind(address: string): Promise<void>;
  send(frames: readonly (Uint8Array | string)[]): Promise<void>;
  close(): void;
}

type Zeromq = { readonly Router: new (options: object) => Socket };

const SHIPPED = join(PACKAGE_ROOT, 'src', 'trainers', 'prime-rl', 'runtime');
const LARGEST_REQUEST_BYTES = 1 << 28;

/** ZeroMQ's binaries are 34 MB, so they are installed on first use. */
async function importZeromq(): Promise<Zeromq> {
  const read = (file: string): string => readFileSync(join(SHIPPED, file), 'utf8');
  const files = { 'package.json': read('package.json'), 'package-lock.json': read('package-lock.json') };
  const module = await importOnDemand({ name: 'zeromq', files, folder: cachePath('npm', 'zeromq'), log });
  return (module as { default: Zeromq }).default;
}

/** Throws unless the address is one to serve on. The wire has no authentication, so loopback is the rule. */
export function checkAddress(address: string, noAuth: boolean): void {
  const host = /^tcp:\/\/(.+):(?:\d{1,5}|\*)$/.exec(address)?.[1];
  if (!host) throw new UsageError(`--address ${address} is no ZeroMQ address; write it like tcp://127.0.0.1:5000`);
  if (!isLoopback(host) && !noAuth) {
    throw new UsageError(`prime-rl's wire has no authentication; serve on 127.0.0.1, or pass --no-auth to use ${host}`);
  }
}

/** A ROUTER that never drops a reply for want of room. Port 0 picks a free one. */
export async function bindRouter(address: string): Promise<Socket> {
  const { Router } = await importZeromq();
  const options = { sendHighWaterMark: 0, linger: 1000, maxMessageSize: LARGEST_REQUEST_BYTES };
  const router = new Router({ ...options, ipv6: address.includes('[') });
  try {
    await router.bind(address.replace('//localhost:', '//127.0.0.1:').replace(/:0$/, ':*'));
    return router;
  } catch (error) {
    router.close();
    throw new UsageError(`cannot serve on ${address} (${messageOf(error)}); choose another --port`);
  }
}
