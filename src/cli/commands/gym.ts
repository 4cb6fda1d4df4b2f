/** NeMo Gym's older command names, with its `+key=value` arguments. */
import type { Command } from 'commander';
import { hasInput } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { addConfigCommand, namesConfig } from '../shared.ts';
import { collectRollouts, type Loaded, type RunFlags, runConfig, serve, withRunFlags } from './run.ts';

/** The config that the arguments name; with no files, the servers of the running head server. */
async function configToCollectOn(args: readonly string[], flags: RunFlags): Promise<Loaded> {
  if (namesConfig(args, flags)) return runConfig(args, flags);
  const [{ resolveConfig }, { serversBehind }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../runtime/attach.ts'),
  ]);
  const values = resolveConfig({ files: [], overrides: args });
  if (values.config_paths) return runConfig(args, flags);
  const named = (values.head_server ?? {}) as Fields;
  const host = flags.host ?? String(named.host ?? values.default_host ?? '127.0.0.1');
  const port = flags.port ?? Number(named.port ?? 11_000);
  if (!URL.canParse(`http://localhost:${port}`)) throw new UsageError('head_server.port must be a port number');
  const token = flags.authToken ?? (values.auth_token as string | undefined) ?? process.env.NG_AUTH_TOKEN;
  return runConfig(args, flags, await serversBehind({ host, port }, token));
}

export function register(program: Command): void {
  withRunFlags(addConfigCommand(program, 'ng_run', "serve a config, with NeMo Gym's arguments")).action(
    async (args: string[], flags: RunFlags) => {
      process.exitCode = await serve(await runConfig(args, flags), flags);
    },
  );
  const description = "collect rollouts from the running head server or a config, with NeMo Gym's arguments";
  withRunFlags(addConfigCommand(program, 'ng_collect_rollouts', description)).action(
    async (args: string[], flags: RunFlags) => {
      const config = await configToCollectOn(args, flags);
      if (!hasInput(config.graph))
        throw new UsageError('there are no tasks to collect on; add +input_jsonl_fpath=FILE, or +split=NAME');
      process.exitCode = await collectRollouts(config, undefined, flags);
    },
  );
}
