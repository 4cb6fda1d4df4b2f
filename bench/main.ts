/** `npm run bench -- [DATA] [--math-cases FILE] [--only SUITE]... [--json]` */
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { table } from '../src/cli/format.ts';
import { messageOf } from '../src/contract/failure.ts';
import { PACKAGE_ROOT } from '../src/support/paths.ts';
import { stopAll } from './measure.ts';
import type { Suite } from './suite.ts';

const folder = join(PACKAGE_ROOT, 'bench/suites');
const names = readdirSync(folder).map((file) => file.replace(/\.ts$/, ''));
const program = new Command('npm run bench --')
  .argument('[data]', "MultiChallenge's benchmark_questions.jsonl (default: generated conversations)")
  .option('--data <file>', 'the same')
  .option('--math-cases <file>', 'cases for the math grader (default: generated ones)')
  .addOption(new Option('--only <suite...>', 'the suites to run').choices(names))
  .option('--json', 'print one JSON line a suite')
  .parse();
const flags = program.opts<{ data?: string; mathCases?: string; only?: string[]; json?: boolean }>();
// npm runs a script in the package's folder, and says here where the user was.
const given = (path: string | undefined): string | undefined => path && resolve(process.env.INIT_CWD ?? '.', path);
const [data, mathCases] = [given(flags.data ?? program.args[0]), given(flags.mathCases)];

const machine = `${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}`;
console.error(machine);
process.once('SIGINT', () => void stopAll().finally(() => process.exit(130)));
for (const name of flags.only ??
  names.toSorted((a, b) => Number(b === 'multichallenge') - Number(a === 'multichallenge'))) {
  const scratch = mkdtempSync(join(tmpdir(), 'ng-bench-'));
  try {
    const suite: Suite = (await import(join(folder, `${name}.ts`))).default;
    console.error(`\n## ${suite.title}\n${suite.method}`);
    const figures = await suite.run({ data, mathCases, scratch });
    const rows = figures.map(({ measure, value, target }) => [
      measure,
      value,
      target ? `${target.text}: ${target.met ? 'met' : 'MISSED'}` : '',
    ]);
    console.log(flags.json ? JSON.stringify({ suite: name, machine, figures }) : table(rows, '  '));
  } catch (error) {
    console.error(`${name} could not be measured: ${messageOf(error)}`);
    process.exitCode = 1;
  } finally {
    await stopAll();
    rmSync(scratch, { recursive: true, force: true });
  }
}
process.exit();
