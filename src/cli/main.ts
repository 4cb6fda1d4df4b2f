#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { messageOf, UsageError } from '../contract/failure.ts';
import { configureLog, log } from '../support/log.ts';
import { PACKAGE_VERSION } from '../support/paths.ts';
import { redact } from '../support/secrets.ts';
import { watchForStrayErrors } from '../support/stray-errors.ts';
import * as atropos from './commands/atropos.ts';
import * as audit from './commands/audit.ts';
import * as calibrate from './commands/calibrate.ts';
import * as check from './commands/check.ts';
import * as compare from './commands/compare.ts';
import * as doctor from './commands/doctor.ts';
import * as exporting from './commands/export.ts';
import * as gym from './commands/gym.ts';
import * as init from './commands/init.ts';
import * as list from './commands/list.ts';
import * as mock from './commands/mock.ts';
import * as primeRl from './commands/prime-rl.ts';
import * as report from './commands/report.ts';
import * as reverify from './commands/reverify.ts';
import * as run from './commands/run.ts';
import * as schema from './commands/schema.ts';
import * as validate from './commands/validate.ts';
import * as view from './commands/view.ts';
import * as worker from './commands/worker.ts';
import { exit, guardExitCode } from './exit.ts';
import { EXIT } from './shared.ts';

const program = new Command('ng')
  .description('Runs the environments in which language models are trained and evaluated')
  .version(PACKAGE_VERSION)
  .exitOverride()
  // A misspelt flag may carry a key.
  .configureOutput({ outputError: (text, write) => write(text.replace(/(unknown option '[^=]*)=.*'/, "$1'")) })
  .showHelpAfterError('Add --help for the usage.');

// Each command loads its own code only when it runs.
run.register(program);
worker.register(program);
validate.register(program);
report.register(program);
compare.register(program);
view.register(program);
doctor.register(program);
reverify.register(program);
audit.register(program);
calibrate.register(program);
exporting.register(program);
list.register(program);
init.register(program);
check.register(program);
mock.register(program);
schema.register(program);
atropos.register(program);
primeRl.register(program);
gym.register(program);

const wantsJson = process.argv.includes('--json');
// Under --json, standard output holds our JSON lines alone, whatever a user's server prints.
if (wantsJson) Object.assign(console, { log: console.error, info: console.error, debug: console.error });
// A reader that has had enough, such as `head`, is no reason to stop a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
// Past ulimit -f a write should fail, with a message. Node ignores this signal, but write-file-atomic undoes that.
process.on('SIGXFSZ', () => {});
await configureLog('info', 'text');
watchForStrayErrors(() => exit(EXIT.stopped));
guardExitCode();

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  else {
    const problems = (error instanceof UsageError ? error.problems : [messageOf(error)]).map(redact);
    for (const problem of problems) log.error(problem);
    if (!(error instanceof UsageError)) log.debug(String((error as Error).stack));
    if (wantsJson) process.stdout.write(`${JSON.stringify({ event: 'error', ok: false, problems })}\n`);
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.stopped;
  }
}
// A tool that never returned may still hold a timer or a socket.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
exit();
