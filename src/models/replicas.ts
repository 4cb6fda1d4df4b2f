import { Transport } from '../support/http/transport.ts';
import type { BaseUrl } from '../support/http/url.ts';

/** How long a replica that gave no reply is skipped before it is tried again. */
const REST_MS = 5000;

export class Replica {
  readonly transport: Transport;
  restUntil = 0;

  constructor(readonly url: BaseUrl) {
    this.transport = new Transport(url.origin);
  }

  rest(): void {
    this.restUntil = performance.now() + REST_MS;
  }
}

function hash(text: string, salt: number): number {
  let value = 0x811c9dc5 ^ Math.imul(salt + 1, 0x9e3779b1);
  for (let index = 0; index < text.length; index++) value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  return (value ^ (value >>> 13)) >>> 0;
}

/**
 * The replica for a session, by rendezvous hashing: a session stays on one, so that its prefix cache is hit, and
 * moves only when that one is resting or has just failed it.
 */
export function pickReplica(replicas: readonly Replica[], session: string, failed: readonly Replica[]): Replica {
  let best = replicas[0] as Replica;
  if (replicas.length === 1) return best;
  const now = performance.now();
  let top = Number.NEGATIVE_INFINITY;
  for (const [index, replica] of replicas.entries()) {
    const penalty = failed.filter((other) => other === replica).length + (replica.restUntil > now ? 1.5 : 0);
    const score = hash(session, index) / 2 ** 33 - penalty;
    if (score > top) [best, top] = [replica, score];
  }
  return best;
}
