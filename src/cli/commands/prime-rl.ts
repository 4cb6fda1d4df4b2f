import { type Command, Option } from 'commander';
import type { Framing } from '../../trainers/prime-rl/requests.ts';
import {
  addConfigCommand,
  type ConfigFlags,
  catchInterrupts,
  graphFrom,
  numberFlag,
  print,
  repeatable,
} from '../shared.ts';
import { type TrainerFlags, withTrainerFlags } from '../trainer-shared.ts';
import { tuneV8 } from '../v8.ts';

interface Flags extends ConfigFlags, TrainerFlags {
  readonly agent?: string;
  readonly host: string;
  readonly port: number;
  readonly address?: string;
  readonly framing: Framing;
  readonly tokenizer?: string;
  readonly clientKey?: readonly string[];
  /** False under `--no-auth`. */
  readonly auth: boolean;
}

async function run(args: readonly string[], flags: Flags): Promise<number> {
  const [{ servePrimeRl }, { loadWithUpstream }] = await Promise.all([
    import('../../trainers/prime-rl/serve.ts'),
    import('../../config/upstream/on-demand.ts'),
  ]);
  const { host, port, framing, auth, clientKey: clientKeys } = flags;
  const address = flags.address ?? `tcp://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const graph = await loadWithUpstream(() => graphFrom(args, flags, {}, { ignoreDefaultPolicy: true }));
  const interruption = catchInterrupts();
  const options = { ...flags, address, clientKeys, noAuth: !auth, signal: interruption.signal };
  await servePrimeRl(graph, options, (ready) => {
    tuneV8();
    const text = `Serving ${ready.env} on ${ready.address}, for verifiers ${framing}. Press Ctrl+C to stop.`;
    print(flags, { event: 'ready', ...ready, framing }, () => text);
  });
  return interruption.exitCode;
}

export function register(program: Command): void {
  withTrainerFlags(addConfigCommand(program, 'prime-rl', "serve episodes to prime-rl's orchestrator"))
    .option('-a, --agent <name>', 'the agent that plays the episodes')
    .option('--host <host>', 'the address to serve on', '127.0.0.1')
    .option('--port <port>', '0 picks a free one', numberFlag(0, 65_535), 5000)
    .addOption(new Option('--address <address>', 'both, as in tcp://127.0.0.1:5000').conflicts(['host', 'port']))
    .addOption(
      new Option('--framing <version>', "the orchestrator's verifiers").choices(['0.3.1', '0.4.0']).default('0.4.0'),
    )
    .option('--tokenizer <name>', 'for --retokenize: a model on the hub, or a folder')
    .option('--client-key <VARIABLE=URL>', 'let requests use the key in this variable, for this endpoint', repeatable)
    .option('--no-auth', 'serve beyond loopback, though anyone who can connect can then run episodes')
    .action(async (args: string[], flags: Flags) => {
      process.exitCode = await run(args, flags);
    });
}
