import { availableParallelism } from 'node:os';
import { type Log, messageOf, UsageError } from 'ng-gym';
import { type Config, slotsOf } from './config.ts';
import type { Llama, LlamaModel, LlamaModule } from './llama.ts';
import type { Vocabulary } from './prompt.ts';
import { type Slot, slotOf } from './slot.ts';

/** A loaded model. */
export interface Engine {
  readonly vocabulary: Vocabulary;
  readonly contextSize: number;
  readonly slots: readonly Slot[];
  close(): Promise<void>;
}

const CONTROL_TOKEN = 3;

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

/** How the work is spread. The slots of one context are decoded in one batch. */
interface Layout {
  readonly contexts: number;
  readonly slotsEach: number;
  readonly threadsEach: number;
}

export function layoutOf(config: Config, cores: number): Layout {
  const slots = slotsOf(config);
  // A context's threads wait for each other by spinning, so with one on every core it slows tenfold whenever anything
  // else runs. A lone thread waits for none, so on a small machine a second context can have the other core.
  const threadsEach = config.threads ?? Math.min(8, Math.max(1, Math.floor(cores / 2)));
  const contexts = !config.threads && threadsEach === 1 && cores > 1 && slots % 2 === 0 ? 2 : 1;
  return { contexts, slotsEach: slots / contexts, threadsEach };
}

async function open(module: LlamaModule, llama: Llama, path: string, size: number, layout: Layout): Promise<Engine> {
  const model = await llama.loadModel({ modelPath: path });
  const vocabulary = vocabularyOf(model);
  const contextSize = Math.min(size, model.trainContextSize);
  // The spare token keeps a full context from being shifted, which would silently drop the prompt's beginning.
  const options = { contextSize: contextSize + 1, sequences: layout.slotsEach, threads: layout.threadsEach };
  const contexts = await Promise.all(Array.from({ length: layout.contexts }, () => model.createContext(options)));
  // In turns, so that two requests get a context each.
  const slots = Array.from({ length: layout.slotsEach }, () =>
    contexts.map((context) => slotOf(context.getSequence(), { module, llama, model })),
  ).flat();
  return { vocabulary, contextSize, slots, close: () => llama.dispose() };
}

/** Loads a GGUF file. */
export async function loadEngine(module: LlamaModule, path: string, config: Config, log: Log): Promise<Engine> {
  const layout = layoutOf(config, availableParallelism());
  const errors: string[] = [];
  let llama: Llama | undefined;
  try {
    llama = await module.getLlama({
      // The only build for Apple silicon is the Metal one.
      gpu: process.platform === 'darwin' && process.arch === 'arm64' ? 'metal' : false,
      build: 'never',
      skipDownload: true,
      maxThreads: layout.contexts * layout.threadsEach,
      progressLogs: false,
      logLevel: 'error',
      logger(_level: string, message: string) {
        if (errors.length < 3) errors.push(message.trim());
        log.debug(`llama.cpp: ${message.trim()}`);
      },
    });
    return await open(module, llama, path, config.context_size, layout);
  } catch (error) {
    await llama?.dispose();
    const reason = [messageOf(error), ...errors].join('; ');
    const fix = llama ? 'check that it is a whole GGUF file of a chat model' : 'use an endpoint, with --model-url';
    throw new UsageError(`the embedded model ${path} cannot be loaded (${reason}); ${fix}`);
  }
}
