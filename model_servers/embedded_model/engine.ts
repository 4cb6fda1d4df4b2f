import { availableParallelism } from 'node:os';
import { type Log, messageOf, UsageError } from 'ng-gym';
import type { Config } from './config.ts';
import type { Llama, LlamaModel, LlamaModule, LlamaSequence } from './llama.ts';
import type { Vocabulary } from './prompt.ts';

export interface Sampling {
  readonly temperature: number;
  readonly topP: number;
  readonly seed: number;
  readonly maxTokens: number;
  /** In GBNF. */
  readonly grammar?: string;
  readonly logprobs: boolean;
}

export interface Generation {
  /** With the end token, if the model chose to stop. */
  readonly tokens: readonly number[];
  /** Under the model itself, before temperature, top_p and grammar. Empty unless asked for. */
  readonly logprobs: readonly number[];
  readonly ended: boolean;
  /** Prompt tokens that the engine already held. */
  readonly cached: number;
}

/** A loaded model. It serves one call of `generate` at a time. */
export interface Engine {
  readonly vocabulary: Vocabulary;
  readonly contextSize: number;
  /** How many of a prompt's first tokens the engine holds now. */
  sharedPrefix(prompt: readonly number[]): number;
  generate(prompt: readonly number[], sampling: Sampling, signal: AbortSignal): Promise<Generation>;
  close(): Promise<void>;
}

/** The engine cannot be interrupted within a batch, so this sets how soon an abort is noticed. */
const PROMPT_BATCH = 128;
/** Each scored token brings the whole vocabulary's probabilities with it. */
const SCORE_BATCH = 16;
const CONTROL_TOKEN = 3;
const UNSHAPED = { temperature: 1, topK: 0, topP: 1 };

/** The engine's probabilities are single precision, where a tiny one becomes 0. */
const logOf = (probability: number | undefined): number => {
  if (probability === undefined) throw new Error('the engine gave no probability for a token');
  return Math.log(Math.max(probability, 2 ** -149));
};

function vocabularyOf(model: LlamaModel): Vocabulary {
  const { chat_template: chatTemplate, ggml } = model.fileInfo.metadata.tokenizer;
  if (!chatTemplate) throw new Error('it has no chat template, so choose an instruction-tuned model');
  const special = ggml.tokens.flatMap((text, id) =>
    ggml.token_type[id] === CONTROL_TOKEN && text.length > 1 ? [[text, id] as const] : [],
  );
  const { bos, bosString, eosString, shouldPrependBosToken } = model.tokens;
  return {
    size: ggml.tokens.length,
    chatTemplate,
    special: new Map(special),
    bosText: bosString ?? '',
    eosText: eosString ?? '',
    firstToken: shouldPrependBosToken ? (bos ?? undefined) : undefined,
    encode: (text) => model.tokenize(text, false),
    decode: (tokens) => model.detokenize(tokens, false),
    isEnd: (token) => token >= 0 && model.isEogToken(token),
  };
}

/** Brings the sequence to all of the prompt but its last token, and gives how much of that it had already. */
async function prefill(sequence: LlamaSequence, prompt: readonly number[], signal: AbortSignal): Promise<number> {
  const known = prompt.slice(0, -1);
  await sequence.adaptStateToTokens(known, false);
  const cached = sequence.nextTokenIndex;
  for (let from = cached; from < known.length; from += PROMPT_BATCH) {
    signal.throwIfAborted();
    await sequence.evaluateWithoutGeneratingNewTokens(known.slice(from, from + PROMPT_BATCH));
  }
  return cached;
}

async function rescore(
  sequence: LlamaSequence,
  prompt: readonly number[],
  tokens: readonly number[],
  signal: AbortSignal,
): Promise<number[]> {
  await prefill(sequence, prompt, signal);
  const inputs = [...prompt.slice(-1), ...tokens.slice(0, -1)];
  const request = { generateNext: { probabilities: true, options: UNSHAPED } };
  const logprobs: number[] = [];
  for (let from = 0; from < tokens.length; from += SCORE_BATCH) {
    signal.throwIfAborted();
    const results = await sequence.controlledEvaluate(
      inputs.slice(from, from + SCORE_BATCH).map((id) => [id, request]),
    );
    const scored = tokens.slice(from, from + SCORE_BATCH);
    logprobs.push(...scored.map((token, at) => logOf(results[at]?.next.probabilities?.get(token))));
  }
  return logprobs;
}

async function open(module: LlamaModule, llama: Llama, path: string, size: number, threads: number): Promise<Engine> {
  const model = await llama.loadModel({ modelPath: path });
  const vocabulary = vocabularyOf(model);
  const contextSize = Math.min(size, model.trainContextSize);
  // The spare token keeps a full context from being shifted, which would silently drop the prompt's beginning.
  const sequence = (await model.createContext({ contextSize: contextSize + 1, threads })).getSequence();
  return {
    vocabulary,
    contextSize,
    sharedPrefix: (prompt) => sequence.compareContextTokens(prompt).firstDifferentIndex,
    async generate(prompt, { temperature, topP, seed, maxTokens, grammar, logprobs }, signal) {
      const parsed = grammar === undefined ? undefined : await llama.createGrammar({ grammar });
      const grammarEvaluationState = parsed && new module.LlamaGrammarEvaluationState({ model, grammar: parsed });
      const options = { temperature, topK: 0, topP, seed, grammarEvaluationState, yieldEogToken: true };
      // The engine reports a probability after shaping, so it is the model's own only when nothing shapes it.
      const confidence = logprobs && temperature === 1 && topP === 1 && !parsed;
      const cached = await prefill(sequence, prompt, signal);
      const tokens: number[] = [];
      const sampled: number[] = [];
      let ended = false;
      for await (const step of sequence.evaluateWithMetadata(prompt.slice(-1), { confidence }, options)) {
        signal.throwIfAborted();
        tokens.push(step.token);
        if (confidence) sampled.push(logOf(step.confidence));
        ended = model.isEogToken(step.token);
        if (ended || tokens.length >= maxTokens) break;
      }
      const scores = logprobs && !confidence ? await rescore(sequence, prompt, tokens, signal) : sampled;
      return { tokens, logprobs: scores, ended, cached };
    },
    close: () => llama.dispose(),
  };
}

/** Loads a GGUF file. */
export async function loadEngine(module: LlamaModule, path: string, config: Config, log: Log): Promise<Engine> {
  // The engine's threads wait by spinning, so with one on every core it slows tenfold whenever anything else runs.
  const threads = config.threads ?? Math.min(8, Math.max(1, Math.floor(availableParallelism() / 2)));
  const errors: string[] = [];
  let llama: Llama | undefined;
  try {
    llama = await module.getLlama({
      // The only build for Apple silicon is the Metal one.
      gpu: process.platform === 'darwin' && process.arch === 'arm64' ? 'metal' : false,
      build: 'never',
      skipDownload: true,
      maxThreads: threads,
      progressLogs: false,
      logLevel: 'error',
      logger(_level: string, message: string) {
        if (errors.length < 3) errors.push(message.trim());
        log.debug(`llama.cpp: ${message.trim()}`);
      },
    });
    return await open(module, llama, path, config.context_size, threads);
  } catch (error) {
    await llama?.dispose();
    const reason = [messageOf(error), ...errors].join('; ');
    const fix = llama ? 'check that it is a whole GGUF file of a chat model' : 'use an endpoint, with --model-url';
    throw new UsageError(`the embedded model ${path} cannot be loaded (${reason}); ${fix}`);
  }
}
