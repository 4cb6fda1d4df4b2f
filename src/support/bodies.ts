/**
 * Memory for HTTP bodies. A body needs it only until the system has its bytes, which is mostly within the turn, so
 * a few blocks serve any number in flight. Fresh memory for each would bring on full garbage collections.
 */
import { fleetingJsonBytes } from './json-bytes.ts';

/** Blocks have 2^n bytes. Smaller bodies come from Node's own pool, and larger ones are rare. */
const [LEAST_BITS, MOST_BITS] = [12, 18];
const MOST_SPARE_BYTES = 1 << 25;

const spares = Array.from({ length: MOST_BITS + 1 }, (): ArrayBufferLike[] => []);
let spareBytes = 0;

const bitsFor = (length: number): number => 32 - Math.clz32(length - 1);
const isPooled = (bits: number): boolean => bits >= LEAST_BITS && bits <= MOST_BITS;

/** A value as JSON, in memory that `returnBody` can take back. */
export function borrowBody(value: unknown): Buffer {
  const bytes = fleetingJsonBytes(value);
  const bits = bitsFor(bytes.length);
  if (!isPooled(bits)) return Buffer.from(bytes);
  const spare = spares[bits]?.pop();
  if (spare) spareBytes -= spare.byteLength;
  const body = Buffer.from(spare ?? Buffer.allocUnsafeSlow(2 ** bits).buffer, 0, bytes.length);
  body.set(bytes);
  return body;
}

/** Call it at most once for a body from `borrowBody`, when nothing will read that body again. */
export function returnBody({ buffer, length }: Buffer): void {
  const bits = bitsFor(length);
  if (!isPooled(bits) || spareBytes + buffer.byteLength > MOST_SPARE_BYTES) return;
  spareBytes += buffer.byteLength;
  spares[bits]?.push(buffer);
}
