import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { convertTensors, modelMetadata, tokenizerMetadata } from '../../../model_servers/embedded_model/convert.ts';
import { writeGguf } from '../../../model_servers/embedded_model/gguf.ts';
import { BINARIES, manifestsFor } from '../../../model_servers/embedded_model/install.ts';
import { fromHalf, quantizeQ8, toHalf } from '../../../model_servers/embedded_model/quantize.ts';
import { readSafetensors } from '../../../model_servers/embedded_model/safetensors.ts';
import { ggufPath } from '../../../model_servers/embedded_model/weights.ts';
import { makeOnce } from '../../../src/support/once.ts';

const folder = mkdtempSync(join(tmpdir(), 'ng-gguf-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const tensor = (name, shape, values) => ({ name, shape, values: async () => Float32Array.from(values) });
const CONFIG = { model_type: 'llama', hidden_size: 8, num_attention_heads: 2, vocab_size: 4 };

describe('quantisation', () => {
  it('converts half precision both ways', () => {
    expect([0, 1, 0.1, 65504, 2 ** -24, 1 + 2 ** -11, 2 - 2 ** -12].map(toHalf)).toEqual([
      0, 0x3c00, 0x2e66, 0x7bff, 1, 0x3c00, 0x4000,
    ]);
    const finite = Array.from({ length: 0x7c00 }, (_, bits) => bits);
    expect(finite.filter((bits) => toHalf(fromHalf(bits)) !== bits)).toEqual([]);
  });

  it('keeps each value within about half a step', () => {
    const block = fc.array(fc.integer({ min: -5000, max: 5000 }), { minLength: 32, maxLength: 32 });
    fc.assert(
      fc.property(block, (numbers) => {
        const values = Float32Array.from(numbers, (number) => number / 100);
        const packed = Buffer.from(quantizeQ8(values));
        const scale = fromHalf(packed.readUInt16LE(0));
        const errors = values.map((value, at) => Math.abs(packed.readInt8(2 + at) * scale - value));
        expect(Math.max(...errors)).toBeLessThanOrEqual(scale * 0.57);
      }),
      { seed: 7 },
    );
  });
});

it('writes GGUF byte for byte', async () => {
  const path = join(folder, 'tiny.gguf');
  await writeGguf(path, { a: 'é', b: [''] }, [tensor('m', [1, 32], Array(32).fill(-127)), tensor('n', [1], [1])]);
  const [u32, u64] = [8, 16].map((width) => (hex) => hex.padEnd(width, '0'));
  const aligned = (...parts) => parts.join('').padEnd(Math.ceil(parts.join('').length / 64) * 64, '0');
  const header = [
    ['47475546', u32('03'), u64('02'), u64('02')],
    [u64('01'), '61', u32('08'), u64('02'), 'c3a9'],
    [u64('01'), '62', u32('09'), u32('08'), u64('01'), u64('00')],
    [u64('01'), '6d', u32('02'), u64('20'), u64('01'), u32('08'), u64('00')],
    [u64('01'), '6e', u32('01'), u64('01'), u32('00'), u64('40')],
  ];
  expect(readFileSync(path, 'hex')).toBe(
    aligned(...header.flat()) + aligned('003c', '81'.repeat(32)) + aligned('0000803f'),
  );
});

it('reads safetensors, and refuses a file that is cut off', async () => {
  const entry = (dtype, from) => ({ dtype, shape: [2], data_offsets: [from, from + 4] });
  const header = Buffer.from(
    JSON.stringify({ __metadata__: {}, a: entry('BF16', 0), b: entry('F16', 4), c: entry('F32', 8) }),
  );
  const length = Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer);
  const path = join(folder, 'tiny.safetensors');
  writeFileSync(path, Buffer.concat([length, header, Buffer.from('803f00c0003c00c000', 'hex')]));
  const [a, b, c] = await readSafetensors(path);
  expect([...(await a.values()), ...(await b.values())]).toEqual([1, -2, 1, -2]);
  await expect(c.values()).rejects.toThrow(/cut off/);
});

describe('conversion', () => {
  const rows = [0, 1, 2, 3, 4, 5, 6, 7];
  const query = tensor('model.layers.3.self_attn.q_proj.weight', [8, 1], rows);

  it("renames tensors, and interleaves Llama's heads but not Qwen's", async () => {
    const [llama] = convertTensors(CONFIG, [query]);
    const [qwen] = convertTensors({ ...CONFIG, model_type: 'qwen2' }, [query]);
    expect(llama.name).toBe('blk.3.attn_q.weight');
    expect([...(await llama.values())]).toEqual([0, 2, 1, 3, 4, 6, 5, 7]);
    expect([...(await qwen.values())]).toEqual(rows);
  });

  it('lists every token with its type', () => {
    const file = {
      pre_tokenizer: { pretokenizers: [{ type: 'Digits' }, { type: 'ByteLevel' }] },
      added_tokens: [{ id: 2, content: '<end>', special: true }],
      model: { vocab: { a: 0, b: 1 }, merges: [['a', 'b']] },
    };
    expect(tokenizerMetadata(CONFIG, file, { chat_template: '', eos_token: { content: '<end>' } })).toMatchObject({
      'tokenizer.ggml.tokens': ['a', 'b', '<end>', '[PAD3]'],
      'tokenizer.ggml.token_type': Int32Array.of(1, 1, 3, 5),
      'tokenizer.ggml.merges': ['a b'],
      'tokenizer.ggml.eos_token_id': 2,
    });
  });

  it('refuses what it cannot convert faithfully', () => {
    expect(() => modelMetadata({ ...CONFIG, model_type: 'gemma' })).toThrow(/gemma.*GGUF/);
    expect(() => modelMetadata({ ...CONFIG, rope_scaling: {} })).toThrow(/rope scaling/);
    expect(() => convertTensors(CONFIG, [tensor('model.vision.weight', [1], [1])])).toThrow(/vision/);
  });
});

describe('the cache', () => {
  it.each(Object.keys(BINARIES))('has a locked binary for %s, and no registry address', async (platform) => {
    const lock = (await manifestsFor(platform))['package-lock.json'];
    const binaries = Object.entries(JSON.parse(lock).packages).filter(
      ([name, { optional }]) => name.includes('@node-llama-cpp/') && !optional,
    );
    expect(binaries.map(([, { os }]) => os)).toEqual([[platform.split('-')[0]]]);
    expect(lock).not.toContain('"resolved"');
  });

  it('keeps nothing of a step that failed', async () => {
    const target = join(folder, 'cache', 'made');
    const failing = async (path) => {
      writeFileSync(path, 'half');
      throw new Error('disk full');
    };
    await expect(makeOnce(target, failing)).rejects.toThrow('disk full');
    expect(readdirSync(join(folder, 'cache'))).toEqual([]);
    expect(existsSync(await makeOnce(target, async (path) => writeFileSync(path, 'whole')))).toBe(true);
  });

  it.each(['models/none.gguf', './none', 'hf:owner/repo/weights.bin'])('explains the model %s', (model) =>
    expect(ggufPath(model)).rejects.toThrow(/hf:OWNER\/REPO\/FILE.gguf/),
  );
});
