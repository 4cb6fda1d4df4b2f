/** The models and the benchmarks that the arguments of `ng eval` name. */
import { basename, dirname } from 'node:path';
import { benchmarkConfig } from '../../config/benchmarks.ts';
import { environmentConfig } from '../../config/names.ts';
import { UsageError } from '../../contract/failure.ts';
import { log } from '../../support/log.ts';
import { type ConfigFlags, isOverride } from '../shared.ts';

interface Named {
  /** In the table. */
  readonly label: string;
  /** Of its file or folder. */
  readonly file: string;
}

export type Model = Named & Pick<ConfigFlags, 'model' | 'modelUrl' | 'modelApiKey'>;

export interface Benchmark extends Named {
  readonly config: string;
  readonly input?: string;
}

/** Gives each a label and a file name that no other has, in any letter case. */
function named<T extends { readonly label: string }>(all: readonly T[]): (T & Named)[] {
  const [labels, files] = [new Set<string>(), new Set<string>()];
  const unique = (name: string, taken: Set<string>): string => {
    let own = name;
    for (let nth = 2; taken.has(own.toLowerCase()); nth++) own = `${name}-${nth}`;
    taken.add(own.toLowerCase());
    return own;
  };
  return all.map((each) => {
    const label = unique(each.label, labels);
    return { ...each, label, file: unique(label.replace(/^\.|[^\w.-]+/g, '_').slice(-100), files) };
  });
}

/** One value for all the models, or one for each. */
function share<T>(values: readonly T[], flag: string, models: number): (T | undefined)[] {
  if (values.length > 1 && values.length !== models) {
    throw new UsageError(
      `${flag} is given ${values.length} times for ${models} models; give it once for all, or once for each`,
    );
  }
  return Array.from({ length: models }, (_, at) => values[at] ?? values[0]);
}

/** A name may be `NAME=URL`. With no name, the one model is the config's own. */
export function modelsOf(names: readonly string[], urls: readonly string[], keys: readonly string[]): Model[] {
  const given = (names.length > 0 ? names : [undefined]).map((text) => {
    const [, model = text, url] = /^(.+?)[=@](https?:\/\/.+)$/.exec(text ?? '') ?? [];
    return { model, url };
  });
  const lacking = given.filter(({ model, url }) => !url && model !== 'embedded');
  // As in ng run, several URLs of one model share its load.
  const lists = given.length === 1 && urls.length > 0 ? [urls] : urls.map((url) => [url]);
  const [ownUrls, ownKeys] = [
    share(lists, '--model-url', lacking.length),
    share(keys, '--model-api-key', given.length),
  ];
  return named(
    given.map((each, at) => ({
      label: each.model ?? 'policy',
      model: each.model,
      modelUrl: each.url ? [each.url] : ownUrls[lacking.indexOf(each)],
      modelApiKey: each.model === 'embedded' ? undefined : ownKeys[at],
    })),
  );
}

function stemOf(path: string): string {
  const stem = basename(path).replace(/(?:\.[a-z]+)?(?:\.gz)?$/i, '');
  // Such a file is known by its folder.
  const isBland = /^(?:config|test|dev|validation|train|data)(?:-\d+-of-\d+)?$/.test(stem) && dirname(path) !== '.';
  return isBland ? basename(dirname(path)) : stem;
}

/** Parts the benchmarks from the overrides. `mcqa=FILE` and `my.yaml=FILE` are benchmarks with their tasks. */
export async function benchmarksOf(args: readonly string[]): Promise<{ benchmarks: Benchmark[]; overrides: string[] }> {
  const [found, overrides] = [[] as Omit<Benchmark, 'file'>[], [] as string[]];
  for (const argument of args) {
    const [, config = '', input] = /^([^=]+)=([^{].*)$/s.exec(argument) ?? [];
    if (input && (/\.ya?ml$/.test(config) || environmentConfig(config))) {
      const label = input.startsWith('dataset:') ? stemOf(config) : stemOf(input);
      found.push({ label, config, input });
    } else if (isOverride(argument)) overrides.push(argument);
    else {
      const label = /\.ya?ml$/.test(argument) ? stemOf(argument) : argument;
      found.push({ label, config: await benchmarkConfig(argument, log) });
    }
  }
  if (found.length === 0)
    throw new UsageError('there is no benchmark; name one such as gsm8k, a config file, or ENVIRONMENT=FILE');
  return { benchmarks: named(found), overrides };
}
