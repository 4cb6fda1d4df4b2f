/**
 * Runs within a workspace, alone: it starts a harness, and is the only server that the harness can reach. Each request
 * goes out as a line on standard output, and its reply comes in as one.
 */
import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { DoorEvent, DoorReply, HarnessLaunch } from './door.ts';

/** Until then an error keeps its status. Later, a client needs a sign of life. */
const [PATIENCE_MS, KEEP_ALIVE_MS] = [60_000, 3000];

// So that the policy's `pkill node` passes it by.
process.title = 'ng-door';
const waiting = new Map<number, ServerResponse>();
let serial = 0;
const say = (event: DoorEvent, then?: () => void): boolean =>
  process.stdout.write(`\n${JSON.stringify(event)}\n`, then);

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const [id, body] = [++serial, await text(request).catch(() => undefined)];
  if (body === undefined) return;
  const { authorization = '', 'x-api-key': key = authorization.replace(/^Bearer /i, '') } = request.headers;
  const isStream = /"stream": ?true/.test(body);
  const keepAlive = (): void => {
    if (!response.headersSent)
      response.writeHead(200, { 'content-type': isStream ? 'text/event-stream' : 'application/json' });
    response.write(isStream ? ': keep-alive\n\n' : ' ');
    timer = setTimeout(keepAlive, KEEP_ALIVE_MS);
  };
  let timer = setTimeout(keepAlive, PATIENCE_MS);
  waiting.set(id, response);
  response.on('close', () => {
    clearTimeout(timer);
    if (waiting.delete(id)) say({ left: id });
  });
  say({ request: { id, method: request.method ?? 'GET', path: request.url ?? '/', key: String(key), body } });
});

function answer({ id, status, type, body }: DoorReply): void {
  const response = waiting.get(id);
  waiting.delete(id);
  if (response && !response.headersSent)
    response.writeHead(status, { 'content-type': type, 'x-should-retry': 'false' });
  response?.end(body);
}

function launch({ command, env, files, stdin, address }: HarnessLaunch): () => void {
  const filled = (value: string): string =>
    value.replaceAll(address, `127.0.0.1:${(server.address() as AddressInfo).port}`);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, filled(content));
  }
  const own = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, filled(value)]));
  const [program = '', ...args] = command.map(filled);
  const harness = spawn(program, args, { env: { ...process.env, ...own } });
  let output = '';
  const keep = (chunk: unknown): string => (output = (output + chunk).slice(-1500));
  for (const stream of [harness.stdout, harness.stderr]) stream.on('data', keep);
  harness.stdin.on('error', () => {}).end(stdin);
  // It stays, to take the output of services that the harness left.
  const report = (exitCode: number): unknown => setTimeout(() => say({ exit: { exitCode, output } }), 20);
  harness.on('error', (error) => keep(error.message) && report(127)).on('exit', (code) => report(code ?? 137));
  return () => harness.kill('SIGKILL');
}

server.listen(0, '127.0.0.1', () => {
  let stop = (): void => {};
  createInterface(process.stdin).on('line', (line) => {
    const message = JSON.parse(line);
    if (message.launch) stop = launch(message.launch);
    else if (message.reply) answer(message.reply);
    else stop();
  });
});
