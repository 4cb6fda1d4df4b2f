import { existsSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Command } from 'commander';
import { PACKAGE_ROOT } from '../../support/paths.ts';
import { table } from '../format.ts';
import { addCommand, type CommonFlags, print } from '../shared.ts';

function configsIn(folder: string): string[] {
  const configs = join(folder, 'configs');
  const files = existsSync(configs) ? readdirSync(configs).filter((file) => file.endsWith('.yaml')) : [];
  return files.sort().map((file) => relative(PACKAGE_ROOT, join(configs, file)));
}

async function list(flags: CommonFlags): Promise<void> {
  const { listBuiltIns } = await import('../../config/catalog.ts');
  const servers = await Promise.all(
    listBuiltIns().map(async ({ type, impl, folder, load }) => {
      const { description = '' } = await load();
      return { type, name: impl, description, configs: configsIn(folder) };
    }),
  );
  const configs = configsIn(PACKAGE_ROOT);
  const sections = [...new Set(servers.map(({ type }) => type))].map((type) => {
    const rows = servers.filter((server) => server.type === type).map(({ name, description }) => [name, description]);
    return `${type}\n${table(rows, '  ')}\n`;
  });
  print(flags, { servers, configs }, () =>
    [...sections, 'Ready to run', ...configs.map((path) => `  ${path}`)].join('\n'),
  );
}

export function register(program: Command): void {
  addCommand(program, 'list', 'list the built-in servers and the shipped configs').action(list);
}
