import { existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { type Log, UsageError } from 'ng-gym';
import { cachePath, hubFile, hubListing, makeOnce } from 'ng-gym/toolkit';
import { DEFAULT_MODEL } from './config.ts';
import {
  convertTensors,
  type ModelConfig,
  modelMetadata,
  type TokenizerConfig,
  type TokenizerFile,
  tokenizerMetadata,
} from './convert.ts';
import { type GgufTensor, writeGguf } from './gguf.ts';
import { readSafetensors } from './safetensors.ts';

const DEFAULT_REVISION = '12fd25f77366fa6b3b4b768ec3050bf629380bac';
const ON_THE_HUB = /^(?:hf:(?:\/\/)?)?(\w[\w.-]*\/\w[\w.-]*)(?:@(refs\/(?:convert|pr)\/[^/]+|[^/]+))?(?:\/(.+))?$/;
const FORMS = 'give OWNER/REPO, hf:OWNER/REPO/FILE.gguf or the path of a GGUF file';

async function convertRepo(repo: string, revision: string, path: string, log: Pick<Log, 'info'>): Promise<void> {
  const fetch = (file: string): Promise<string> => hubFile({ repo, file, kind: 'model', revision });
  const text = async (file: string): Promise<string> => readFile(await fetch(file), 'utf8');
  const config: ModelConfig = JSON.parse(await text('config.json'));
  // All that can be refused is looked at before the weights are downloaded.
  const network = modelMetadata(config);
  const settings: TokenizerConfig = JSON.parse(await text('tokenizer_config.json'));
  const chat_template =
    settings.chat_template ??
    (await text('chat_template.jinja').catch(() => {
      throw new UsageError(`${repo} has no chat template; choose its instruction-tuned version`);
    }));
  const file: TokenizerFile = JSON.parse(await text('tokenizer.json'));
  const tokenizer = tokenizerMetadata(config, file, { ...settings, chat_template });
  const shards = await fetch('model.safetensors').then(
    () => ['model.safetensors'],
    async (error: unknown) => {
      const index = await text('model.safetensors.index.json').catch(() => Promise.reject(error));
      return new Set(Object.values<string>(JSON.parse(index).weight_map));
    },
  );
  const tensors: GgufTensor[] = [];
  for (const shard of shards) tensors.push(...(await readSafetensors(await fetch(shard))));
  log.info(`Converting ${repo} to GGUF (once)`);
  await writeGguf(path, { ...network, 'general.name': repo, ...tokenizer }, convertTensors(config, tensors));
}

async function chooseGguf(repo: string): Promise<string> {
  const files = (await hubListing(repo, 'model')).filter((file) => /(?<!-of-\d+)\.gguf$/.test(file));
  const models = files.filter((file) => !file.includes('mmproj'));
  const chosen = models.find((file) => /q4_k_m/i.test(file)) ?? models.find((file) => /q8_0/i.test(file)) ?? models[0];
  if (!chosen) throw new UsageError(`${repo} has no model in a single GGUF file; ${FORMS}`);
  return chosen;
}

/**
 * The path of a model's GGUF file, which is fetched and converted on first use.
 * @example await ggufPath() // the default model
 */
export async function ggufPath(
  model: string = DEFAULT_MODEL,
  log: Pick<Log, 'info'> = console,
  resolvePath: (path: string) => string = resolve,
): Promise<string> {
  const [, repo, pinned, file] = ON_THE_HUB.exec(model) ?? [];
  if (!model.startsWith('hf:') && (!repo || file || /\.gguf$/i.test(model))) {
    const path = resolvePath(model);
    if (existsSync(path) && statSync(path).isFile()) return path;
    throw new UsageError(`the model ${model} is not a file; ${FORMS}`);
  }
  if (!repo || (file && !/\.gguf$/i.test(file))) throw new UsageError(`${model} names no model; ${FORMS}`);
  const revision = pinned ?? (repo === DEFAULT_MODEL ? DEFAULT_REVISION : 'main');
  if (file || /gguf$/i.test(repo)) {
    return hubFile({ repo, file: file ?? (await chooseGguf(repo)), kind: 'model', revision });
  }
  const name = `${repo.replace('/', '--')}-${encodeURIComponent(revision.slice(0, 40))}-Q8_0.gguf`;
  return makeOnce(cachePath('embedded', name), (path) => convertRepo(repo, revision, path, log));
}
