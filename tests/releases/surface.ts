/** The names that programs rely on, read from a built checkout of any version. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';

const manifestOf = (root) => JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const cliOf = (root) => join(root, manifestOf(root).bin.ng);

export const ngAt = async (root, args, cwd) =>
  (await promisify(execFile)(process.execPath, [cliOf(root), ...args], { cwd, maxBuffer: 1 << 26 })).stdout;

/** Starts a command that prints a line when it is ready. */
export async function startAt(root, args, cwd) {
  const child = spawn(process.execPath, [cliOf(root), ...args, '--json'], { cwd, stdio: ['ignore', 'pipe', 'ignore'] });
  return { child, ready: JSON.parse(String(await once(child.stdout, 'data')).split('\n')[0]) };
}

/** Values and types alike. */
function declaredIn(file) {
  const text = readFileSync(file, 'utf8').replace(/\/\*.*?\*\//gs, '');
  const own = text.matchAll(/^export (?:declare )?(?:abstract )?(?:const|function|class|interface|type) (\w+)/gm);
  const listed = [...text.matchAll(/^export (?:type )?\{(.*?)\}/gms)].flatMap(
    ([, names]) => names.match(/\w+(?=\s*(?:,|$))/g) ?? [],
  );
  const starred = [...text.matchAll(/^export (?:type )?\* from '(.*)\.ts'/gm)];
  return [
    ...[...own].map(([, name]) => name),
    ...listed,
    ...starred.flatMap(([, path]) => declaredIn(join(dirname(file), `${path}.d.ts`))),
  ];
}

async function exportsOf(root) {
  const names = [];
  for (const [entry, target] of Object.entries(manifestOf(root).exports)) {
    names.push(`entry ${entry}`);
    if (!target.types) continue;
    names.push(...declaredIn(join(root, target.types)).map((name) => `type ${entry} ${name}`));
    for (const [name, value] of Object.entries(await import(pathToFileURL(join(root, target.default)).href))) {
      const members = [value?.prototype, value?.prototype && value].flatMap((owner) =>
        Object.getOwnPropertyNames(owner ?? {}),
      );
      const own = members.filter((member) => !['constructor', 'length', 'name', 'prototype'].includes(member));
      names.push(...['', ...own.map((member) => `.${member}`)].map((member) => `value ${entry} ${name}${member}`));
    }
  }
  return names;
}

async function flagsOf(root, words = []) {
  const [options, commands = ''] = (await ngAt(root, [...words, '--help'])).split('\nCommands:');
  const flags = [...options.matchAll(/^ {2}(?:(-\w), )?(--[\w.-]+)/gm)].flatMap(([, ...both]) => both.filter(Boolean));
  const names = ['', ...flags].map((flag) => ['flag ng', ...words, flag].join(' ').trim());
  for (const [, command] of commands.matchAll(/^ {2}(?!help)([\w-]+)/gm))
    names.push(...(await flagsOf(root, [...words, command])));
  return names;
}

function keysIn(schema, path) {
  if (typeof schema !== 'object' || schema === null) return [];
  const named = Object.entries(schema.properties ?? {}).flatMap(([key, own]) => [
    `${path}${key}`,
    ...keysIn(own, `${path}${key}.`),
  ]);
  const choices = (schema.enum ?? []).map((value) => `${path.slice(0, -1)}=${value}`);
  const within = [
    schema.anyOf,
    schema.allOf,
    schema.items,
    schema.additionalProperties,
    Object.values(schema.patternProperties ?? {}),
  ];
  return [...named, ...choices, ...within.flat().flatMap((own) => keysIn(own, path))];
}

const SERVED = ['math', 'multichallenge', 'rubiks_cube', 'rubiks_cube_tools', 'proposer_solver'];

async function routesOf(root, config, modelUrl) {
  const { child, ready } = await startAt(
    root,
    ['run', `configs/${config}.yaml`, '--port', '0', '--model-url', modelUrl, '--model', 'm'],
    root,
  );
  const names = [];
  try {
    for (const [server, url] of Object.entries({ ...ready.servers, head: ready.head })) {
      const described = await fetch(`${url}/openapi.json`);
      const paths = described.ok ? (await described.json()).paths : {};
      for (const [path, methods] of Object.entries(paths))
        names.push(...Object.keys(methods).map((method) => `route ${server} ${method} ${path}`));
      for (const path of [
        '/',
        '/health',
        '/healthz',
        '/livez',
        '/readyz',
        '/metrics',
        '/server_instances',
        '/global_config_dict_yaml',
      ])
        if ((await fetch(url + path)).ok) names.push(`route ${server} get ${path}`);
    }
  } finally {
    child.kill();
  }
  return names;
}

/** One line a name. The endpoint at `modelUrl` is never called. */
export async function surfaceOf(root, modelUrl) {
  const schema = JSON.parse(await ngAt(root, ['schema']));
  const keys = [
    ...keysIn(schema, ''),
    ...Object.entries(schema.definitions ?? {}).flatMap(([name, own]) => keysIn(own, `${name}.`)),
  ];
  const names = [...(await exportsOf(root)), ...(await flagsOf(root)), ...keys.map((key) => `key ${key}`)];
  for (const config of SERVED) names.push(...(await routesOf(root, config, modelUrl)));
  return [...new Set(names)].sort();
}
