import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { cachePath, type Log, messageOf, PACKAGE_ROOT, UsageError } from 'ng-gym';
import type { LlamaModule } from './llama.ts';
import { makeOnce } from './once.ts';

const SHIPPED = join(PACKAGE_ROOT, 'model_servers', 'embedded_model', 'runtime');
const OTHER_WAY = 'use an endpoint instead, with --model-url and --model';

/** The prebuilt binary for each `platform-arch`. */
export const BINARIES: Readonly<Record<string, string>> = {
  'linux-x64': 'linux-x64',
  'linux-arm64': 'linux-arm64',
  'linux-arm': 'linux-armv7l',
  'linux-riscv64': 'linux-riscv64',
  'darwin-arm64': 'mac-arm64-metal',
  'darwin-x64': 'mac-x64',
  'win32-x64': 'win-x64',
  'win32-arm64': 'win-arm64',
};

/**
 * The shipped manifest and lockfile, with one platform's binary made a dependency. The other binaries stay optional
 * and are left out: the CUDA and Vulkan ones are hundreds of megabytes.
 */
export async function manifestsFor(platform: string): Promise<Record<'package.json' | 'package-lock.json', string>> {
  if (!BINARIES[platform]) throw new UsageError(`the embedded model has no build for ${platform}; ${OTHER_WAY}`);
  const name = `@node-llama-cpp/${BINARIES[platform]}`;
  const manifest = JSON.parse(await readFile(join(SHIPPED, 'package.json'), 'utf8'));
  const lock = JSON.parse(await readFile(join(SHIPPED, 'package-lock.json'), 'utf8'));
  const binary = lock.packages[`node_modules/${name}`];
  delete binary.optional;
  manifest.dependencies[name] = binary.version;
  lock.packages[''].dependencies[name] = binary.version;
  return { 'package.json': JSON.stringify(manifest), 'package-lock.json': JSON.stringify(lock) };
}

async function npmCi(folder: string): Promise<void> {
  const args = ['ci', '--prefix', '.', '--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
  // What an outer `npm exec --global` or `npm start --silent` hands down must not steer this install.
  const env = { ...process.env, npm_config_global: 'false', npm_config_loglevel: 'error' };
  try {
    await promisify(execFile)('npm', args, { cwd: folder, env, shell: process.platform === 'win32' });
  } catch (error) {
    const { code, stderr } = error as { code?: unknown; stderr?: string };
    const reason = code === 'ENOENT' ? 'npm is not on the PATH' : stderr?.trim().slice(0, 800) || messageOf(error);
    throw new UsageError(`the embedded model's engine could not be installed; mend this, or ${OTHER_WAY}:\n${reason}`);
  }
}

/** Imports node-llama-cpp from the cache, and installs it there first if need be. */
export async function importEngine(log: Log): Promise<LlamaModule> {
  const platform = `${process.platform}-${process.arch}`;
  const files = await manifestsFor(platform);
  const version = createHash('sha256').update(files['package-lock.json']).digest('hex').slice(0, 12);
  const target = cachePath('embedded', `engine-${platform}-${version}`);
  await makeOnce(target, async (folder) => {
    log.info(`Installing node-llama-cpp into ${target} (once)`);
    await mkdir(folder);
    for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
    await npmCi(folder);
  });
  try {
    return await import(pathToFileURL(createRequire(join(target, 'package.json')).resolve('node-llama-cpp')).href);
  } catch (error) {
    throw new UsageError(
      `the embedded model's engine does not load (${messageOf(error)}); delete ${target} and run again`,
    );
  }
}
