import { condaProgram } from './conda.ts';
import { Watched } from './measure.ts';

/** Starts a real Valkey on loopback that keeps nothing on disk, so that a restart loses everything. */
export async function startValkey(port: number): Promise<Watched> {
  const program = await condaProgram('valkey-server', 'valkey-server');
  const valkey = new Watched([program, '--bind', '127.0.0.1', '--port', `${port}`, '--save', '']);
  await valkey.prints('Ready to accept connections');
  return valkey;
}
