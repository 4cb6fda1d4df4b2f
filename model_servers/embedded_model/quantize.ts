/** Values in a Q8_0 block, which takes a half-precision scale and then a byte for each. */
export const BLOCK = 32;
export const BLOCK_BYTES = 2 + BLOCK;

/** Rounds to the nearest integer, and a tie to the even one. */
function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

/** The bits of the half-precision number nearest to a value that is not negative. */
export function toHalf(value: number): number {
  if (value >= 65520) return 0x7c00;
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  // A mantissa that rounds up to 2048 carries into the exponent, as it should.
  return ((exponent + 14) << 10) + roundToEven(value * 2 ** (10 - exponent));
}

/** The value of a half-precision number's bits. */
export function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 0x1f;
  const mantissa = bits & 0x3ff;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 0x1f) return mantissa ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (exponent === 0 ? mantissa * 2 ** -24 : (1024 + mantissa) * 2 ** (exponent - 25));
}

/** Quantises to Q8_0. The number of values must be a multiple of `BLOCK`. */
export function quantizeQ8(values: Float32Array): Uint8Array {
  const packed = new Int8Array((values.length / BLOCK) * BLOCK_BYTES);
  for (let from = 0, to = 0; from < values.length; from += BLOCK, to += BLOCK_BYTES) {
    let largest = 0;
    for (let at = 0; at < BLOCK; at++) largest = Math.max(largest, Math.abs(values[from + at] as number));
    const scale = toHalf(largest / 127);
    packed[to] = scale & 0xff;
    packed[to + 1] = scale >> 8;
    const inverse = largest === 0 ? 0 : 127 / largest;
    for (let at = 0; at < BLOCK; at++) packed[to + 2 + at] = Math.floor((values[from + at] as number) * inverse + 0.5);
  }
  return new Uint8Array(packed.buffer);
}
