import { createReadStream } from 'node:fs';
import { UsageError } from 'ng-gym';
import type { GgufTensor } from './gguf.ts';
import { fromHalf } from './quantize.ts';

interface Entry {
  readonly dtype: string;
  readonly shape: readonly number[];
  readonly data_offsets: readonly [number, number];
}

const MOST_HEADER_BYTES = 100_000_000;

const DECODERS: Readonly<Record<string, (bytes: ArrayBuffer) => Float32Array>> = {
  F32: (bytes) => new Float32Array(bytes),
  F16: (bytes) => new Float32Array(new Uint16Array(bytes)).map(fromHalf),
  BF16(bytes) {
    const words = new Uint32Array(new Uint16Array(bytes));
    for (let at = 0; at < words.length; at++) words[at] = (words[at] as number) << 16;
    return new Float32Array(words.buffer);
  },
};

const damaged = (path: string): UsageError => new UsageError(`${path} is cut off or damaged; delete it and run again`);

async function readRange(path: string, start: number, end: number): Promise<ArrayBuffer> {
  const bytes = new Uint8Array(end - start);
  let filled = 0;
  for await (const chunk of createReadStream(path, { start, end: end - 1, highWaterMark: 1 << 20 })) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  if (filled < bytes.length) throw damaged(path);
  return bytes.buffer;
}

/** The tensors of a safetensors file. Each is read when its values are asked for. */
export async function readSafetensors(path: string): Promise<GgufTensor[]> {
  const length = Number(new DataView(await readRange(path, 0, 8)).getBigUint64(0, true));
  if (length === 0 || length > MOST_HEADER_BYTES) throw damaged(path);
  const base = 8 + length;
  const header: Record<string, Entry> = JSON.parse(Buffer.from(await readRange(path, 8, base)).toString());
  delete header.__metadata__;
  return Object.entries(header).map(
    ([
      name,
      {
        dtype,
        shape,
        data_offsets: [start, end],
      },
    ]) => {
      const decode = DECODERS[dtype];
      if (!decode) throw new UsageError(`${path} holds ${dtype} weights, which cannot be converted; give a GGUF file`);
      return { name, shape, values: async () => decode(await readRange(path, base + start, base + end)) };
    },
  );
}
