import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import type { Command } from 'commander';
import { log } from '../../support/log.ts';
import { PACKAGE_ROOT } from '../../support/paths.ts';
import { table } from '../format.ts';
import { addCommand, type CommonFlags, print } from '../shared.ts';

async function listBenchmarks(flags: CommonFlags): Promise<void> {
  const names = await (await import('../../config/benchmarks.ts')).listBenchmarks(log);
  print(flags, { benchmarks: names.map((name) => ({ name })) }, () =>
    ['Run one with: ng eval NAME --model-url URL --model MODEL', ...names.map((name) => `  ${name}`)].join('\n'),
  );
}

async function list(flags: CommonFlags): Promise<void> {
  const [{ listBuiltIns }, { configsIn, environmentConfigs }] = await Promise.all([
    import('../../config/catalog.ts'),
    import('../../config/names.ts'),
  ]);
  const shown = (folder: string): string[] => configsIn(folder).map((file) => relative(PACKAGE_ROOT, file));
  const named = environmentConfigs();
  const servers = await Promise.all(
    listBuiltIns().map(async ({ type, impl, folder, load }) => {
      const { description = '' } = await load();
      // A server without a config of its own may be wired in one that has another name.
      const wires = (file: string): boolean => new RegExp(`^ {4}${impl}:`, 'm').test(readFileSync(file, 'utf8'));
      const name = named.has(impl)
        ? impl
        : [...named].find(([, file]) => type === 'resources_servers' && wires(file))?.[0];
      return { type, name: impl, description, configs: shown(folder), run: name ? `ng run ${name}` : null };
    }),
  );
  const configs = shown(PACKAGE_ROOT);
  const sections = [...new Set(servers.map(({ type }) => type))].map((type) => {
    const own = servers.filter((server) => server.type === type);
    const rows = own.map(({ name, description, run }) =>
      run?.endsWith(` ${name}`) ? [run, description] : [name, run ? `${description} (${run})` : description],
    );
    return `${type}\n${table(rows, '  ')}\n`;
  });
  print(flags, { servers, configs }, () =>
    [
      ...sections,
      'Ready to run',
      table(
        configs.map((path) => [`ng run ${path.slice('configs/'.length, -'.yaml'.length)}`, path]),
        '  ',
      ),
      '',
      'To collect, add --input FILE (or dataset:example), --model-url URL and --model NAME.',
      "ng list --benchmarks shows NeMo Gym's benchmarks, for ng eval.",
    ].join('\n'),
  );
}

export function register(program: Command): void {
  addCommand(program, 'list', 'list the built-in servers and the shipped configs, and how to run each')
    .option('--benchmarks', "list NeMo Gym's benchmarks instead")
    .action((flags: CommonFlags & { benchmarks?: boolean }) => (flags.benchmarks ? listBenchmarks : list)(flags));
}
