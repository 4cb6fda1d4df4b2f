import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { listBuiltIns } from '../../src/config/catalog.ts';
import { loadGraph } from '../../src/config/load.ts';
import { BadRow } from '../../src/index.ts';
import { BUILT_INS, block, grader, inEmptyFolders, load, problems, write } from './project.ts';

inEmptyFolders();

const APP = `import { BadRow, defineResourcesServer } from 'ng-gym';
export default defineResourcesServer({ description: 'mine', verify() { throw new BadRow('no'); } });`;
const mine = (...lines) => block('env', 'resources_servers', 'mine', ...lines);
const server = async (yaml) => (await load(yaml)).servers.get('env');

describe("a user's own server", () => {
  test.each([
    ['resources_servers/mine/app.ts', []],
    ['mine/app.ts', ['entrypoint: app.ts']],
    ['app.ts', []],
    ['mine/app.mjs', []],
    ['lib/server.js', ['entrypoint: lib/server.js']],
  ])("%s loads beside its config, with this process's classes", async (file, lines) => {
    write({ [`project/${file}`]: APP, 'project/c.yaml': mine(...lines) });
    const { definition, folders } = (await loadGraph({ files: ['project/c.yaml'] }, BUILT_INS)).servers.get('env');
    expect(() => definition.verify()).toThrow(BadRow);
    expect(folders).toEqual([join(process.cwd(), 'project'), join(process.cwd(), 'project', file, '..')]);
  });

  test('imports its own files, with types', async () => {
    write({
      'mine/rule.ts': APP.replace('verify()', 'verify(_: unknown): never'),
      'mine/app.ts': "export { default } from './rule.ts';",
    });
    expect((await server(mine())).definition.description).toBe('mine');
  });

  test('replaces a built-in only when it is clearly meant', async () => {
    write({ 'app.ts': APP });
    expect((await server(grader())).definition.description).toBe('built in');
    expect((await server(grader('entrypoint: app.py'))).definition.description).toBe('built in');
    expect((await server(grader('entrypoint: app.ts'))).definition.description).toBe('mine');
    write({ 'resources_servers/grader/app.ts': APP });
    expect((await server(grader())).definition.description).toBe('mine');
  });

  test.each([
    ['export default {{', /cannot load mine\/app\.ts: .*app\.ts:1/],
    ['throw new Error("no database")', /cannot load mine\/app\.ts: no database/],
    ['import "left-pad-of-mine"', /left-pad-of-mine/],
    ['export const x = 1', /default export is not a server/],
    [
      "import { defineModelServer } from 'ng-gym'; export default defineModelServer({});",
      /belongs under responses_api_models/,
    ],
  ])('%s is a problem', async (code, message) => {
    write({ 'mine/app.ts': code });
    expect(await problems(mine())).toEqual([expect.stringMatching(message)]);
  });
});

describe('placement', () => {
  test('a URL leaves the settings to the other side', async () => {
    const remote = await server(grader('url: http://127.0.0.1:9/', 'auth_token: abc', 'mode: theirs'));
    expect(remote.placement).toEqual({ kind: 'url', url: 'http://127.0.0.1:9', token: 'abc' });
    expect(remote.definition.description).toBe('built in');
    expect((await server(mine('url: http://127.0.0.1:9'))).definition).toBeUndefined();
    expect(await problems(grader('url: localhost:9'))).toEqual([expect.stringContaining('http://')]);
  });

  test('runtime picks a process, or Python', async () => {
    expect((await server(grader('runtime: process'))).placement).toEqual({ kind: 'process' });
    const python = await server(block('env', 'resources_servers', 'wordle', 'runtime: python', 'mode: theirs'));
    expect([python.placement, python.definition]).toEqual([{ kind: 'python', entrypoint: 'app.py' }, undefined]);
  });

  test('an unrelated app.py is never run', async () => {
    write({ 'app.py': 'import flask' });
    expect(await problems(mine('entrypoint: app.py'))).toEqual([expect.stringContaining('NeMo Gym has no mine')]);
  });

  test("a user's app.py that is passed over is a warning", async () => {
    write({ 'resources_servers/grader/app.py': '' });
    expect((await load(grader('entrypoint: app.py'))).warnings).toEqual([expect.stringContaining('runtime: python')]);
    expect((await server(grader('runtime: python'))).placement.file).toBe(
      join(process.cwd(), 'resources_servers/grader/app.py'),
    );
  });

  test('an installed NeMo Gym settles which Python servers exist', async () => {
    const site = join(process.cwd(), 'venv/lib/python3.13/site-packages');
    write({ [`${site}/nemo_gym/global_config.py`]: '', [`${site}/resources_servers/wordle/app.py`]: '' });
    vi.stubEnv('NG_PYTHON', 'venv/bin/python');
    const named = (impl) => block('env', 'resources_servers', impl, 'entrypoint: app.py');
    expect((await server(named('wordle'))).placement.file).toBe(`${site}/resources_servers/wordle/app.py`);
    expect(await problems(named('wordel'))).toEqual([expect.stringContaining('did you mean "wordle"')]);
  });
});

describe('the package', () => {
  test('every built-in loads, and is of the type that its folder says', async () => {
    const builtIns = listBuiltIns();
    expect(builtIns.map(({ impl }) => impl)).toContain('embedded_model');
    for (const builtIn of builtIns) expect((await builtIn.load()).type).toBe(builtIn.type);
  });

  test("a user's server can import ng-gym/math", async () => {
    write({
      'mine/app.ts': `import { gradeMath } from 'ng-gym/math';\n${APP.replace("'mine'", 'gradeMath')}`,
    });
    const math = await import('../../src/rewards/math/index.ts');
    expect((await server(mine())).definition.description).toBe(math.gradeMath);
  });
});
