import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Log, UsageError } from 'ng-gym';
import { cachePath, importOnDemand, PACKAGE_ROOT } from 'ng-gym/toolkit';
import type { LlamaModule } from './llama.ts';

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

/** Imports node-llama-cpp from the cache, and installs it there first if need be. */
export async function importEngine(log: Log): Promise<LlamaModule> {
  const platform = `${process.platform}-${process.arch}`;
  const [files, folder] = [await manifestsFor(platform), cachePath('embedded', `engine-${platform}`)];
  const label = "the embedded model's engine";
  return (await importOnDemand({
    name: 'node-llama-cpp',
    files,
    folder,
    log,
    label,
    otherWay: OTHER_WAY,
  })) as LlamaModule;
}
