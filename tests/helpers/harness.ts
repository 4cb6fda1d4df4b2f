import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { loadGraph } from '../../src/config/load.ts';
import { assistantMessage, responseOf } from '../../src/contract/items.ts';
import { startMock } from '../../src/models/mock/server.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { builtFile } from '../../src/support/paths.ts';

/** A folder that is removed after the test. A list is written as JSON Lines, any other object as YAML. */
export function folder(files = {}) {
  const root = mkdtempSync(join(tmpdir(), 'ng-test-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const path = (name = '') => join(root, name);
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    const lines = Array.isArray(content) && content.map((row) => `${JSON.stringify(row)}\n`).join('');
    writeFileSync(
      path(name),
      lines || (typeof content === 'string' ? content : stringify(content, { version: '1.1' })),
    );
    return path(name);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const text = (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : '');
  const rows = (name) =>
    text(name)
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return { path, write, text, rows, json: (name) => JSON.parse(text(name)) };
}

/** A mock endpoint that is closed after the test. `requests` holds what it was asked. */
export async function mock(reply, options = {}) {
  const requests = [];
  const record = (request) => {
    requests.push(request);
    return typeof reply === 'function' ? reply(request, requests.length) : reply;
  };
  const server = await startMock({ ...options, reply: record });
  onTestFinished(() => server.close());
  return { ...server, requests, flags: ['--model-url', server.url, '--model', 'mock'] };
}

/** Starts the built CLI. `done` gives its exit code and output; `ready` the line that a server prints under --json. */
export function startNg(args, { cwd, env, prefix = [] } = {}) {
  const [command, ...rest] = [...prefix, process.execPath, builtFile('src/cli/main.ts'), ...args];
  const child = spawn(command, rest, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const done = new Promise((resolve) => child.on('close', (code, signal) => resolve({ code, signal, ...output })));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await done;
  });
  const ready = () =>
    new Promise((resolve, reject) => {
      const look = () => output.stdout.includes('\n') && resolve(JSON.parse(output.stdout.split('\n')[0]));
      child.stdout.on('data', look);
      look();
      done.then(() => reject(new Error(`ng ended before it was ready:\n${output.stderr}`)));
    });
  return { child, done, ready, output };
}

export const childrenOf = ({ pid }) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ').map(Number);
export const isAlive = (pid) => {
  try {
    return !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z');
  } catch {
    return false;
  }
};

/** Runs the built CLI to its end. */
export const ng = (args, options) => startNg(args, options).done;

/** A runtime in this process, from config files or a config object. It is closed after the test. */
export async function runtimeOf(config, { values = {}, overrides = [], files = {}, ...options } = {}) {
  const roots =
    typeof config === 'string' ? [config] : [folder({ ...files, 'config.yaml': config }).path('config.yaml')];
  const graph = await loadGraph({ files: roots, overrides, values: { head_server: { port: 0 }, ...values } });
  const runtime = await Runtime.start(graph, options);
  onTestFinished(() => runtime.close());
  return runtime;
}

/** The top-level values that make a mock the policy. */
export const policy = ({ url }) => ({ policy_base_url: url, policy_model_name: 'mock' });

export const modelRef = (name = 'policy_model') => ({ type: 'responses_api_models', name });
export const resourcesRef = (name) => ({ type: 'resources_servers', name });

export const modelBlock = ({ url }, keys = {}) => ({
  responses_api_models: { openai_model: { openai_base_url: url, openai_model: 'mock', ...keys } },
});

export const agentBlock = (resources, keys = {}) => ({
  responses_api_agents: {
    simple_agent: { resources_server: resourcesRef(resources), model_server: modelRef(), ...keys },
  },
});

export const newCall = (fields = {}) => ({ id: 'test', signal: new AbortController().signal, usage: {}, ...fields });

/** A Response whose answer is the text. */
export const answering = (text) => responseOf('mock', [assistantMessage(text)]);

/** Posts JSON, and gives the status, the parsed body and the cookie that was set. */
export async function post(url, body, headers = {}) {
  const reply = await fetch(url, {
    method: 'POST',
    headers,
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  return {
    status: reply.status,
    headers: reply.headers,
    body: await reply.json(),
    cookie: reply.headers.get('set-cookie')?.split(';')[0],
  };
}
