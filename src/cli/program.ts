import { Command, CommanderError } from 'commander';
import { messageOf, UsageError } from '../contract/failure.ts';
import { configureLog, log } from '../support/log.ts';
import { PACKAGE_VERSION } from '../support/paths.ts';
import { redact } from '../support/secrets.ts';
import * as atropos from './commands/atropos.ts';
import * as audit from './commands/audit.ts';
import * as calibrate from './commands/calibrate.ts';
import * as check from './commands/check.ts';
import * as compare from './commands/compare.ts';
import * as doctor from './commands/doctor.ts';
import * as evaluation from './commands/eval.ts';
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
import { EXIT } from './shared.ts';

/** In the order of the help. Each loads its own code only when it runs. */
const COMMANDS = [
  run,
  evaluation,
  worker,
  validate,
  report,
  compare,
  view,
  doctor,
  reverify,
  audit,
  calibrate,
  exporting,
  list,
  init,
  check,
  mock,
  schema,
  atropos,
  primeRl,
  gym,
];

function makeProgram(): Command {
  const program = new Command('ng')
    .description('Runs the environments in which language models are trained and evaluated')
    .version(PACKAGE_VERSION)
    .exitOverride()
    // A misspelt flag may carry a key.
    .configureOutput({ outputError: (text, write) => write(text.replace(/(unknown option '[^=]*)=.*'/, "$1'")) })
    .showHelpAfterError('Add --help for the usage.');
  for (const command of COMMANDS) command.register(program);
  return program;
}

/** Runs the command that the arguments name, and sets `process.exitCode`. */
export async function runCommand(args: readonly string[]): Promise<void> {
  await configureLog('info', 'text');
  try {
    await makeProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
      return;
    }
    const problems = (error instanceof UsageError ? error.problems : [messageOf(error)]).map(redact);
    for (const problem of problems) log.error(problem);
    if (!(error instanceof UsageError)) log.debug(String((error as Error).stack));
    if (args.includes('--json')) process.stdout.write(`${JSON.stringify({ event: 'error', ok: false, problems })}\n`);
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.stopped;
  }
}
