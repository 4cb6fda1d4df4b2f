import { UsageError } from 'ng-gym';
import type { GgufTensor, GgufValue } from './gguf.ts';

/** What is read of a model's config.json. */
export interface ModelConfig {
  readonly model_type: string;
  readonly num_hidden_layers: number;
  readonly hidden_size: number;
  readonly intermediate_size: number;
  readonly num_attention_heads: number;
  readonly num_key_value_heads?: number;
  readonly head_dim?: number;
  readonly max_position_embeddings: number;
  readonly rms_norm_eps: number;
  readonly rope_theta?: number;
  readonly rope_parameters?: { readonly rope_theta?: number; readonly rope_type?: string };
  readonly rope_scaling?: unknown;
  readonly vocab_size: number;
}

/** What is read of tokenizer.json. */
export interface TokenizerFile {
  readonly pre_tokenizer?: { readonly pretokenizers?: readonly { readonly type: string }[] } | null;
  readonly added_tokens: readonly { readonly id: number; readonly content: string; readonly special: boolean }[];
  readonly model: { readonly vocab: Record<string, number>; readonly merges?: readonly (string | string[])[] };
}

/** What is read of tokenizer_config.json. */
export type TokenizerConfig = { readonly chat_template?: unknown; readonly add_bos_token?: boolean } & {
  readonly [name in `${'bos' | 'eos' | 'pad' | 'unk'}_token`]?: string | { readonly content: string } | null;
};

/** By architecture: the steps of the one pre-tokenizer that is converted, and llama.cpp's name for it. */
const FAMILIES: Readonly<Record<string, { readonly steps: string; readonly pre: string }>> = {
  llama: { steps: 'Digits ByteLevel', pre: 'smollm' },
  qwen2: { steps: 'Split ByteLevel', pre: 'qwen2' },
  qwen3: { steps: 'Split ByteLevel', pre: 'qwen2' },
};
const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 };
const MOSTLY_Q8 = 7;
const TENSOR_NAMES: Readonly<Record<string, string>> = {
  embed_tokens: 'token_embd',
  norm: 'output_norm',
  lm_head: 'output',
  input_layernorm: 'attn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.o_proj': 'attn_output',
  'self_attn.q_norm': 'attn_q_norm',
  'self_attn.k_norm': 'attn_k_norm',
  post_attention_layernorm: 'ffn_norm',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
};

const cannotConvert = (what: string): UsageError =>
  new UsageError(
    `the model has ${what}, and only the SmolLM2, Qwen2 and Qwen3 families are converted; set model to a GGUF build of it, as hf:OWNER/REPO/FILE.gguf`,
  );

const headSize = (config: ModelConfig): number => config.head_dim ?? config.hidden_size / config.num_attention_heads;

/** The metadata of the network. Throws for one that cannot be converted faithfully. */
export function modelMetadata(config: ModelConfig): Record<string, GgufValue> {
  const { model_type: family, rope_parameters: rope } = config;
  if (!FAMILIES[family]) throw cannotConvert(`the architecture ${family}`);
  if (config.rope_scaling || (rope?.rope_type ?? 'default') !== 'default') throw cannotConvert('rope scaling');
  const sizes = {
    block_count: config.num_hidden_layers,
    context_length: config.max_position_embeddings,
    embedding_length: config.hidden_size,
    feed_forward_length: config.intermediate_size,
    vocab_size: config.vocab_size,
    'rope.freq_base': { f32: config.rope_theta ?? rope?.rope_theta ?? 10_000 },
    'rope.dimension_count': headSize(config),
    'attention.key_length': headSize(config),
    'attention.value_length': headSize(config),
    'attention.head_count': config.num_attention_heads,
    'attention.head_count_kv': config.num_key_value_heads ?? config.num_attention_heads,
    'attention.layer_norm_rms_epsilon': { f32: config.rms_norm_eps },
  };
  return {
    'general.architecture': family,
    'general.file_type': MOSTLY_Q8,
    'general.quantization_version': 2,
    ...Object.fromEntries(Object.entries(sizes).map(([key, value]) => [`${family}.${key}`, value])),
  };
}

/** The metadata of a byte-level BPE tokenizer. */
export function tokenizerMetadata(
  config: ModelConfig,
  file: TokenizerFile,
  settings: TokenizerConfig,
): Record<string, GgufValue> {
  const family = FAMILIES[config.model_type];
  const steps = file.pre_tokenizer?.pretokenizers?.map(({ type }) => type).join(' ');
  if (!family || steps !== family.steps || !file.model.merges) throw cannotConvert('another kind of tokenizer');
  if (typeof settings.chat_template !== 'string') throw cannotConvert('no chat template');
  // The embedding may have more rows than the tokenizer has tokens.
  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const types = new Int32Array(tokens.length).fill(TOKEN_TYPE.unused);
  for (const [token, id] of Object.entries(file.model.vocab)) [tokens[id], types[id]] = [token, TOKEN_TYPE.normal];
  for (const { id, content, special } of file.added_tokens) {
    [tokens[id], types[id]] = [content, special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined];
  }
  const { bos_token: bos, eos_token: eos, pad_token: padding, unk_token: unknown } = settings;
  const ids = Object.entries({ bos, eos, padding, unknown }).flatMap(([role, token]) => {
    const id = token ? tokens.indexOf(typeof token === 'string' ? token : token.content) : -1;
    return id < 0 ? [] : [[`tokenizer.ggml.${role}_token_id`, id] as const];
  });
  return {
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': family.pre,
    'tokenizer.ggml.tokens': tokens,
    'tokenizer.ggml.token_type': types,
    'tokenizer.ggml.merges': file.model.merges.map((merge) => (typeof merge === 'string' ? merge : merge.join(' '))),
    ...Object.fromEntries(ids),
    'tokenizer.ggml.add_bos_token': settings.add_bos_token ?? false,
    'tokenizer.ggml.add_space_prefix': false,
    'tokenizer.chat_template': settings.chat_template,
  };
}

/** Transformers rotates the two halves of a head against each other; llama.cpp's Llama rotates neighbouring rows. */
function interleave(values: Float32Array, rows: number, head: number): Float32Array {
  const width = values.length / rows;
  const result = new Float32Array(values.length);
  for (let row = 0; row < rows; row++) {
    const within = row % head;
    const source = row - within + (within % 2) * (head / 2) + (within >> 1);
    result.set(values.subarray(source * width, (source + 1) * width), row * width);
  }
  return result;
}

/** Tensors under llama.cpp's names, in its layout. */
export function convertTensors(config: ModelConfig, tensors: readonly GgufTensor[]): GgufTensor[] {
  const weights = tensors.filter(({ name }) => !name.endsWith('.inv_freq'));
  return weights.map(({ name, shape, values }) => {
    const [, layer, part = '', kind] = /^(?:model\.)?(?:layers\.(\d+)\.)?(.+)\.(weight|bias)$/.exec(name) ?? [];
    const known = TENSOR_NAMES[part];
    if (!known) throw cannotConvert(`the tensor ${name}`);
    const rotated = config.model_type === 'llama' && (known === 'attn_q' || known === 'attn_k');
    return {
      name: `${layer === undefined ? '' : `blk.${layer}.`}${known}.${kind}`,
      shape,
      values: rotated ? async () => interleave(await values(), shape[0] ?? 1, headSize(config)) : values,
    };
  });
}
