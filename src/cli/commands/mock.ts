import { type Command, Option } from 'commander';
import { addCommand, type CommonFlags, catchInterrupts, numberFlag, print, repeatable } from '../shared.ts';

interface MockFlags extends CommonFlags {
  readonly port: number;
  readonly api: 'both' | 'responses' | 'chat';
  readonly script?: string;
  readonly reply?: string;
  readonly latency: number;
  readonly fault?: readonly string[];
  readonly seed: number;
  readonly apiKey?: string;
}

async function mock(flags: MockFlags): Promise<void> {
  const [{ startMock }, { parseFaultRates, readScript, scripted }] = await Promise.all([
    import('../../models/mock/server.ts'),
    import('../mock-script.ts'),
  ]);
  const rules = [
    ...(flags.script ? readScript(flags.script) : []),
    ...(flags.reply === undefined ? [] : [{ text: flags.reply }]),
  ];
  const reply = scripted({
    rules,
    faults: parseFaultRates(flags.fault ?? []),
    seed: flags.seed,
    latencyMs: flags.latency,
  });
  const server = await startMock({ port: flags.port, api: flags.api, apiKey: flags.apiKey, reply });
  const interruption = catchInterrupts();
  print(flags, { event: 'ready', url: server.url }, () => `A mock endpoint is at ${server.url}. Press Ctrl+C to stop.`);
  await interruption.happened;
  await server.close();
  process.exitCode = interruption.exitCode;
}

export function register(program: Command): void {
  addCommand(program, 'mock', 'serve a scripted OpenAI-compatible endpoint on loopback, with chosen faults')
    .option('--port <port>', '0 picks a free one', numberFlag(0, 65_535), 0)
    .addOption(
      new Option('--api <api>', 'the APIs that it speaks').choices(['both', 'responses', 'chat']).default('both'),
    )
    .option('--script <file>', 'a YAML list of rules, each a condition and a reply')
    .option('--reply <text>', 'the reply where no rule applies')
    .option('--latency <ms>', 'the wait before each reply', numberFlag(0), 0)
    .option('--fault <kind[=share]>', 'spoil a share of the replies, such as 429=0.1 or reset=0.05', repeatable)
    .option('--seed <n>', 'of the faults', numberFlag(0), 1)
    .option('--api-key <key>', 'refuse requests without this key')
    .action(mock);
}
