#!/usr/bin/env node
/** Sets the process up for a command, and ends it afterwards. */
import { watchForStrayErrors } from '../support/stray-errors.ts';
import { exit, guardExitCode } from './exit.ts';
import { runCommand } from './program.ts';
import { EXIT } from './shared.ts';

const args = process.argv.slice(2);
// Under --json, standard output holds our JSON lines alone, whatever a user's server prints.
if (args.includes('--json')) Object.assign(console, { log: console.error, info: console.error, debug: console.error });
// A reader that has had enough, such as `head`, is no reason to stop a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
// Past ulimit -f a write should fail, with a message. Node ignores this signal, but write-file-atomic undoes that.
process.on('SIGXFSZ', () => {});
watchForStrayErrors(() => exit(EXIT.stopped));
guardExitCode();

await runCommand(args);
// A tool that never returned may still hold a timer or a socket.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
exit();
