import type { Command } from 'commander';
import { shownPath } from '../../support/paths.ts';
import { addCommand, type CommonFlags, print } from '../shared.ts';

async function init(target: string, flags: CommonFlags): Promise<void> {
  const { scaffold } = await import('../authoring/scaffold.ts');
  const made = scaffold(target);
  const config = shownPath(made.config);
  print(flags, { ok: true, ...made }, () =>
    [
      `Made the resources server ${made.name}:`,
      ...made.files.map((file) => `  ${shownPath(file)}`),
      'Try it:',
      `  ng check ${config}`,
      `  ng run ${config} --input dataset:example --model-url URL --model NAME`,
    ].join('\n'),
  );
}

export function register(program: Command): void {
  addCommand(program, 'init', 'scaffold a resources server with a config, data and a test')
    .argument('<name>', "the server's name, or the path of its new folder")
    .action(init);
}
