import { execFile } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cachePath } from '../src/support/paths.ts';

export const LLAMA_CPP = 'llama.cpp=9222';

/**
 * A program from conda-forge, installed into the cache with micromamba on first use.
 * @example await condaProgram('valkey-server', 'valkey-server')
 */
export async function condaProgram(spec: string, program: string): Promise<string> {
  const prefix = cachePath('conda', spec.replace(/[^\w.-]+/g, '-'));
  const stamp = join(prefix, 'installed');
  if (!existsSync(stamp)) {
    rmSync(prefix, { recursive: true, force: true });
    const flags = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    await promisify(execFile)('micromamba', ['create', ...flags, spec]);
    writeFileSync(stamp, '');
  }
  return join(prefix, 'bin', program);
}
