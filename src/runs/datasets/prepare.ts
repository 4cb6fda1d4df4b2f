/** Makes a data set with its `prepare_script`. NeMo Gym's scripts write beside themselves, so a copy runs in the cache. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { extraRoots } from '../../config/files.ts';
import type { Graph } from '../../config/graph.ts';
import type { DatasetEntry } from '../../config/settings.ts';
import { upstreamOf } from '../../config/upstream/roots.ts';
import { UsageError } from '../../contract/failure.ts';
import { cachePath, findFile, isFile, PACKAGE_ROOT, shownPath } from '../../support/paths.ts';
import { GYM, gymEnvironment, namedInterpreter, pythonEnvironment } from '../../support/python-environment.ts';
import { takeLock } from '../store/lock.ts';
import { unfinishedMark } from './locate.ts';

const LINES_SHOWN = 12;

const hashOf = (value: unknown): string => createHash('sha1').update(JSON.stringify(value)).digest('hex').slice(0, 12);

async function interpreterFor({ settings }: Graph, dataset: DatasetEntry, root: string): Promise<string> {
  const named = namedInterpreter(settings.python);
  if (named || !dataset.prepare_dependencies?.length) return named ?? gymEnvironment();
  // They are arguments of `uv pip install`, where an option and its value are two.
  const lines = dataset.prepare_dependencies
    .join('\n')
    .replace(/^(--?[\w-]+)\n/gm, '$1 ')
    .split('\n');
  const requirements = [...GYM.requirements, ...lines];
  return pythonEnvironment({ ...GYM, name: `prepare-${hashOf(requirements)}`, requirements, folder: root });
}

function environmentFor({ values }: Graph, root: string): NodeJS.ProcessEnv {
  const { env } = process;
  const savedToken = join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'huggingface', 'token');
  return {
    // NeMo Gym would put the hub's cache in the working folder, and so miss the token of `hf auth login`.
    ...(!env.HF_HOME && { HF_HOME: cachePath('huggingface'), HF_DATASETS_CACHE: cachePath('huggingface', 'datasets') }),
    ...(!env.HF_HOME && !env.HF_ENDPOINT && { HF_TOKEN_PATH: savedToken }),
    ...env,
    NEMO_GYM_CONFIG_DICT: JSON.stringify({ hf_token: values.hf_token ?? null }),
    PYTHONPATH: [root, env.PYTHONPATH ?? []].flat().join(delimiter),
    PYTHONDONTWRITEBYTECODE: '1',
  };
}

/** Gives the last of what the script said, if it failed. */
function runScript(
  python: string,
  args: readonly string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  const runner = join(PACKAGE_ROOT, 'src/runs/datasets/prepare.py');
  return new Promise((done) => {
    execFile(python, [runner, ...args], { cwd, env, maxBuffer: 1 << 28 }, (error, _stdout, stderr) =>
      done(error ? stderr.trim().split('\n').slice(-LINES_SHOWN).join('\n') || error.message : undefined),
    );
  });
}

/** The data set's file, made unless it has been. `folders` are where its paths may start. Throws `UsageError`. */
export async function prepareDataset(graph: Graph, dataset: DatasetEntry, folders: readonly string[]): Promise<string> {
  const named = dataset.prepare_script as string;
  const original = findFile(named, folders);
  if (!isFile(original))
    throw new UsageError(
      `the dataset "${dataset.name}" is missing, and so is its prepare_script, ${named}; check the path`,
    );
  const root = [process.cwd(), ...folders].find((folder) => resolve(folder, named) === original) ?? dirname(original);
  const args = graph.settings.prepare_script_args ?? {};
  const isShared = !isAbsolute(named) && (upstreamOf(original) !== undefined || extraRoots().includes(root));
  const key = hashOf([named, readFileSync(original, 'utf8'), args, process.env.HF_ENDPOINT]);
  const home = isShared ? cachePath('benchmarks', `${basename(dirname(original))}-${key}`) : root;
  const target = resolve(home, dataset.jsonl_fpath);
  const mark = unfinishedMark(target);
  if (existsSync(target) && !existsSync(mark)) return target;

  const python = await interpreterFor(graph, dataset, root);
  mkdirSync(dirname(target), { recursive: true });
  const unlock = takeLock(`${target}.lock`, target);
  try {
    // A script that is killed leaves half a file, which would pass for a shorter benchmark.
    writeFileSync(mark, '');
    if (isShared) cpSync(dirname(original), resolve(home, dirname(named)), { recursive: true });
    graph.log.info(`Preparing ${dataset.name} with ${named}, into ${shownPath(target)}. This happens once.`);
    const scriptArgs = [resolve(home, named), target, JSON.stringify(args)];
    const trouble = await runScript(python, scriptArgs, home, environmentFor(graph, root));
    if (trouble) {
      throw new UsageError(
        `${named} could not prepare "${dataset.name}"; a gated data set needs HF_TOKEN, and a mirror HF_ENDPOINT. It ended with:\n${trouble}`,
      );
    }
    rmSync(mark);
    return target;
  } finally {
    unlock();
  }
}
