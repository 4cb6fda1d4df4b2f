import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { BLOCK, BLOCK_BYTES, quantizeQ8 } from './quantize.ts';

/** A metadata value. A plain number is a u32, and a list of numbers is of i32. */
export type GgufValue = string | boolean | number | { readonly f32: number } | readonly string[] | Int32Array;

export interface GgufTensor {
  readonly name: string;
  /** Outermost first, as PyTorch has it. */
  readonly shape: readonly number[];
  /** Called once, when it is the tensor's turn, so that only one is in memory. */
  values(): Promise<Float32Array>;
}

const ALIGNMENT = 32;
const VERSION = 3;
const VALUE_TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPE = { f32: 0, q8: 8 };

const bytesOf = (array: ArrayBufferView): Buffer => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
const u32 = (value: number): Buffer => bytesOf(Uint32Array.of(value));
const u64 = (value: number): Buffer => bytesOf(BigUint64Array.of(BigInt(value)));
const text = (value: string): Buffer => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const padding = (size: number): number => (ALIGNMENT - (size % ALIGNMENT)) % ALIGNMENT;

/** Matrices are quantised; norms and biases, which are small and sensitive, are not. */
const isQuantized = ({ shape }: GgufTensor): boolean => shape.length > 1 && (shape.at(-1) ?? 0) % BLOCK === 0;

function encode(value: GgufValue): Buffer[] {
  if (typeof value === 'string') return [u32(VALUE_TYPE.string), text(value)];
  if (typeof value === 'boolean') return [u32(VALUE_TYPE.bool), Buffer.of(Number(value))];
  if (typeof value === 'number') return [u32(VALUE_TYPE.u32), u32(value)];
  if ('f32' in value) return [u32(VALUE_TYPE.f32), bytesOf(Float32Array.of(value.f32))];
  const [type, items] =
    value instanceof Int32Array
      ? [VALUE_TYPE.i32, bytesOf(value)]
      : [VALUE_TYPE.string, Buffer.concat(value.map(text))];
  return [u32(VALUE_TYPE.array), u32(type), u64(value.length), items];
}

function header(metadata: Readonly<Record<string, GgufValue>>, tensors: readonly GgufTensor[]): Buffer {
  const entries = Object.entries(metadata);
  const parts = [Buffer.from('GGUF'), u32(VERSION), u64(tensors.length), u64(entries.length)];
  for (const [key, value] of entries) parts.push(text(key), ...encode(value));
  let offset = 0;
  for (const tensor of tensors) {
    const { name, shape } = tensor;
    const type = isQuantized(tensor) ? TENSOR_TYPE.q8 : TENSOR_TYPE.f32;
    parts.push(text(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset));
    const count = shape.reduce((product, length) => product * length, 1);
    offset += isQuantized(tensor) ? (count / BLOCK) * BLOCK_BYTES : count * 4;
    offset += padding(offset);
  }
  return Buffer.concat(parts);
}

/** Writes a GGUF file whose matrices are Q8_0. */
export async function writeGguf(
  path: string,
  metadata: Readonly<Record<string, GgufValue>>,
  tensors: readonly GgufTensor[],
): Promise<void> {
  const aligned = (bytes: Uint8Array): Uint8Array[] => [bytes, Buffer.alloc(padding(bytes.length))];
  async function* sections(): AsyncGenerator<Uint8Array> {
    yield* aligned(header(metadata, tensors));
    for (const tensor of tensors) {
      const values = await tensor.values();
      yield* aligned(isQuantized(tensor) ? quantizeQ8(values) : bytesOf(values));
    }
  }
  await pipeline(sections, createWriteStream(path));
}
