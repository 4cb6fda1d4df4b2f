import type { Llama, LlamaModel, LlamaModule, LlamaSequence } from './llama.ts';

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

/** One sequence of the engine, with its own cache. It serves one call of `generate` at a time. */
export interface Slot {
  /** How many of a prompt's first tokens it holds, or is now reading. */
  sharedPrefix(prompt: readonly number[]): number;
  generate(prompt: readonly number[], sampling: Sampling, signal: AbortSignal): Promise<Generation>;
}

/** The engine cannot be interrupted within a batch, so this sets how soon an abort is noticed. */
const PROMPT_BATCH = 128;
/** Each scored token brings the whole vocabulary's probabilities with it. */
const SCORE_BATCH = 16;
const UNSHAPED = { temperature: 1, topK: 0, topP: 1 };

/** The engine's probabilities are single precision, where a tiny one becomes 0. */
const logOf = (probability: number | undefined): number => {
  if (probability === undefined) throw new Error('the engine gave no probability for a token');
  return Math.log(Math.max(probability, 2 ** -149));
};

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

export function slotOf(
  sequence: LlamaSequence,
  { module, llama, model }: { readonly module: LlamaModule; readonly llama: Llama; readonly model: LlamaModel },
): Slot {
  let held: readonly number[] = [];
  return {
    sharedPrefix(prompt) {
      const differing = prompt.findIndex((token, at) => token !== held[at]);
      return differing < 0 ? prompt.length : differing;
    },
    async generate(prompt, { temperature, topP, seed, maxTokens, grammar, logprobs }, signal) {
      const parsed = grammar === undefined ? undefined : await llama.createGrammar({ grammar });
      const grammarEvaluationState = parsed && new module.LlamaGrammarEvaluationState({ model, grammar: parsed });
      const options = { temperature, topK: 0, topP, seed, grammarEvaluationState, yieldEogToken: true };
      // The engine reports a probability after shaping, so it is the model's own only when nothing shapes it.
      const confidence = logprobs && temperature === 1 && topP === 1 && !parsed;
      held = prompt;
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
      held = [...prompt, ...tokens];
      const scores = logprobs && !confidence ? await rescore(sequence, prompt, tokens, signal) : sampled;
      return { tokens, logprobs: scores, ended, cached };
    },
  };
}
