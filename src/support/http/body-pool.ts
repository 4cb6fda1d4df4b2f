/** Blocks have 2^n bytes. Smaller bodies come from Node's own pool, and larger ones are rare. */
const [LEAST_BITS, MOST_BITS] = [13, 18];
const MOST_SPARE_BYTES = 1 << 24;

const bitsFor = (length: number): number => 32 - Math.clz32(length - 1);

/** Memory for request bodies. Each outlives a young collection, so fresh memory for all would double the full ones. */
export class BodyPool {
  readonly #spares = Array.from({ length: MOST_BITS + 1 }, (): ArrayBufferLike[] => []);
  #spareBytes = 0;

  readonly take = (length: number): Buffer => {
    const bits = bitsFor(length);
    if (bits < LEAST_BITS || bits > MOST_BITS) return Buffer.allocUnsafe(length);
    const spare = this.#spares[bits]?.pop();
    if (spare) this.#spareBytes -= spare.byteLength;
    return Buffer.from(spare ?? Buffer.allocUnsafeSlow(2 ** bits).buffer, 0, length);
  };

  /** For a body from `take`, once nothing will read it again. */
  give({ buffer, length }: Buffer): void {
    const bits = bitsFor(length);
    if (bits < LEAST_BITS || bits > MOST_BITS || this.#spareBytes + buffer.byteLength > MOST_SPARE_BYTES) return;
    this.#spareBytes += buffer.byteLength;
    this.#spares[bits]?.push(buffer);
  }
}
