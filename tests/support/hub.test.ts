import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { locateInput } from '../../src/runs/datasets/locate.ts';
import { hubFile } from '../../src/support/hub/download.ts';
import { Busy } from '../../src/support/hub/request.ts';
import { configureLog, createLog } from '../../src/support/log.ts';
import { cachePath } from '../../src/support/paths.ts';
import { entriesOf, folder, save } from '../runs/datasets/files.ts';

const FILE = { repo: 'acme/tasks', file: 'data/train.jsonl', kind: 'dataset' };
const BODY = '{"question":"q"}\n'.repeat(1000);
const servers = [];

async function serve(handle) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push({ url: request.url, method: request.method, ...request.headers });
    handle(request, response, seen.length);
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, seen, server };
}

async function hub(handle) {
  const mock = await serve(handle);
  vi.stubEnv('HF_ENDPOINT', mock.url);
  return mock;
}

function sendHalf(response, etag) {
  response.writeHead(200, { etag, 'content-length': BODY.length });
  response.write(BODY.slice(0, 5000), () => setTimeout(() => response.destroy(), 100));
}

function sendRange(request, response, body, etag) {
  const from = Number(/\d+/.exec(request.headers.range ?? '0'));
  const range = from > 0 ? { 'content-range': `bytes ${from}-${body.length - 1}/${body.length}` } : {};
  response
    .writeHead(from > 0 ? 206 : 200, { etag, 'content-length': body.length - from, ...range })
    .end(body.slice(from));
}

beforeEach(async () => {
  await configureLog('silent', 'text');
  vi.stubEnv('NG_CACHE_DIR', mkdtempSync(join(folder, 'cache-')));
  const unset = [
    'HF_TOKEN',
    'HF_TOKEN_PATH',
    'HUGGING_FACE_HUB_TOKEN',
    'HF_HUB_OFFLINE',
    'HTTP_PROXY',
    'HTTPS_PROXY',
    'NO_PROXY',
  ];
  for (const name of unset.flatMap((upper) => [upper, upper.toLowerCase()])) vi.stubEnv(name, undefined);
  // No test can reach the real hub by default.
  await hub((_, response) => response.writeHead(404).end());
});
afterEach(() => {
  vi.unstubAllEnvs();
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

describe('hubFile', () => {
  it('downloads once, and then works offline', async () => {
    const { seen } = await hub((_, response) => response.end(BODY));
    const [path] = await Promise.all([hubFile(FILE), hubFile(FILE)]);
    vi.stubEnv('HF_HUB_OFFLINE', '1');
    expect(await hubFile(FILE)).toBe(path);
    await expect(hubFile({ ...FILE, file: 'other' })).rejects.toThrow(/HF_HUB_OFFLINE/);
    expect(readFileSync(path, 'utf8')).toBe(BODY);
    expect(seen.map(({ url }) => url)).toEqual(['/datasets/acme/tasks/resolve/main/data/train.jsonl']);
  });

  it('sends the token to the hub alone, and checks the checksum', async () => {
    vi.stubEnv('HF_TOKEN', 'hf_made_up');
    const store = await serve((_, response, count) => response.end(count === 1 ? BODY.toUpperCase() : BODY));
    const headers = { location: store.url, 'x-linked-etag': `"${createHash('sha256').update(BODY).digest('hex')}"` };
    const { seen } = await hub((_, response) => response.writeHead(302, headers).end());
    expect(readFileSync(await hubFile(FILE), 'utf8')).toBe(BODY);
    expect(seen[0].authorization).toBe('Bearer hf_made_up');
    expect(store.seen.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
  });

  it('retries a 503 and resumes a broken transfer', async () => {
    const { seen } = await hub((request, response, count) => {
      if (count === 1) response.writeHead(503).end();
      else if (count === 2) sendHalf(response, 'v1');
      else sendRange(request, response, BODY, 'v1');
    });
    const path = await hubFile(FILE);
    expect(readFileSync(path, 'utf8')).toBe(BODY);
    expect(seen.map(({ range }) => range)).toEqual([undefined, undefined, 'bytes=5000-']);
    expect(readdirSync(dirname(path))).toEqual(['train.jsonl']);
  });

  it.each([
    ['has changed', (request, response) => sendRange(request, response, BODY.toUpperCase(), 'v2')],
    ['ignores ranges', (_, response) => response.end(BODY.toUpperCase())],
  ])('starts again if the hub %s', async (_, send) => {
    await hub((request, response, count) => (count === 1 ? sendHalf(response, 'v1') : send(request, response)));
    expect(readFileSync(await hubFile(FILE), 'utf8')).toBe(BODY.toUpperCase());
  });

  it('waits as long as RateLimit says', async () => {
    const times = [];
    await hub((_, response, count) => {
      times.push(performance.now());
      response.writeHead(count === 1 ? 429 : 200, { ratelimit: '"resolvers";r=0;t=0' }).end(BODY);
    });
    expect(readFileSync(await hubFile(FILE), 'utf8')).toBe(BODY);
    expect(times[1] - times[0]).toBeGreaterThan(990);
    const waits = [{ ratelimit: '"api";r=0;t=200' }, { ratelimit: '"api";r=9;t=200', 'retry-after': '3' }];
    expect(waits.map((headers) => new Busy(429, headers).waitMs)).toEqual([201_000, 3000]);
  });

  it('takes the token from HF_TOKEN_PATH, unless HF_TOKEN is set', async () => {
    const { seen } = await hub((_, response) => response.end(BODY));
    vi.stubEnv('HF_TOKEN_PATH', save('token', 'hf_in_a_file\n'));
    await hubFile(FILE);
    vi.stubEnv('HF_TOKEN', 'hf_made_up');
    await hubFile({ ...FILE, file: 'other' });
    expect(seen.map(({ authorization }) => authorization)).toEqual(['Bearer hf_in_a_file', 'Bearer hf_made_up']);
  });

  it('follows a branch that has moved, keeps the former file, and makes do when the hub is down', async () => {
    const [state, warnings] = [{ body: 'one', status: 200 }, []];
    const { seen } = await hub((_, response) =>
      response.writeHead(state.status, { etag: `"${state.body}"` }).end(state.body),
    );
    const log = createLog((level, message) => level === 'warn' && warnings.push(message));
    const text = async (more = {}) => readFileSync(await hubFile({ ...FILE, log, ...more }), 'utf8');
    const commit = { revision: 'a'.repeat(40) };
    expect([await text(commit), await text(), await text()]).toEqual(['one', 'one', 'one']);
    state.body = 'two';
    expect([await text(commit), await text()]).toEqual(['one', 'two']);
    expect(readFileSync(/--input (.*)/.exec(warnings.join())[1], 'utf8')).toBe('one');
    Object.assign(state, { body: 'three', status: 503 });
    expect(await text()).toBe('two');
    expect(seen.map(({ method }) => method)).toEqual(['GET', 'GET', 'HEAD', 'HEAD', 'GET', 'HEAD']);
  });

  it.each([
    ['sha256', ''],
    ['sha1', `blob ${BODY.length}\0`],
  ])('knows a file that was cached with no ETag by its %s', async (algorithm, prefix) => {
    const path = cachePath('hub/datasets/acme--tasks/main', FILE.file);
    mkdirSync(dirname(path), { recursive: true });
    await writeFile(path, BODY);
    const headers = {
      location: '/store',
      'x-linked-etag': `"${createHash(algorithm)
        .update(prefix + BODY)
        .digest('hex')}"`,
    };
    const { seen } = await hub((_, response) => response.writeHead(302, headers).end());
    expect(await hubFile(FILE)).toBe(path);
    expect(seen.map(({ method }) => method)).toEqual(['HEAD']);
  });

  it('goes through HTTP_PROXY', async () => {
    const target = await hub((_, response) => response.end(BODY));
    const proxy = await serve((_, response) => response.end(BODY));
    proxy.server.on('connect', (request, socket) => {
      proxy.seen.push({ url: request.url });
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      const onward = connect(target.server.address().port, '127.0.0.1');
      for (const end of [socket, onward]) end.on('error', () => {});
      socket.pipe(onward).pipe(socket);
    });
    vi.stubEnv('HTTP_PROXY', proxy.url);
    expect(readFileSync(await hubFile(FILE), 'utf8')).toBe(BODY);
    expect(proxy.seen).toHaveLength(1);
  });

  it.each([
    [401, /401.*set HF_TOKEN/],
    [403, /403.*accept its terms/],
    [404, /404 for hf:acme\/tasks\/data\/train.jsonl/],
    [200, /web page/],
  ])('explains a %i without retrying', async (status, message) => {
    const { seen } = await hub((_, response) => response.writeHead(status, { 'content-type': 'text/html' }).end('<p>'));
    await expect(hubFile(FILE)).rejects.toThrow(message);
    expect(seen).toHaveLength(1);
  });

  it.each([{ file: '../x' }, { file: '/x' }, { file: 'a\\b' }, { repo: '../x' }, { revision: '..' }])(
    'keeps %o within the cache',
    (change) => expect(hubFile({ ...FILE, ...change })).rejects.toThrow(/is not a \w+ on the hub/),
  );
});

describe('locateInput', () => {
  const local = { name: 'small', type: 'example', jsonl_fpath: 'local.jsonl' };
  const missing = { name: 'big', type: 'train', jsonl_fpath: 'gone/train.jsonl' };
  const path = save('local.jsonl', BODY);
  const locate = (input, ...datasets) => locateInput(input, { datasets, folders: [folder] });

  it('finds a path, a name and a type', async () => {
    expect(await locate('local.jsonl')).toEqual({ path });
    expect(await locate('dataset:small', local, missing)).toEqual({ path, dataset: local });
    expect(await locate('dataset:example', local, missing)).toEqual({ path, dataset: local });
  });

  it.each([
    ['dataset:smal', [local], /did you mean "small"/],
    ['small', [local], /did you mean "dataset:small"/],
    ['locl.jsonl', [], /did you mean "local.jsonl"/],
    ['dataset:train', [missing, { ...local, type: 'train' }], /could be any of big/],
    ['dataset:big', [{ ...missing, source: { type: 'gitlab' } }], /GitLab/],
    ['dataset:big', [missing], /gone\/train.jsonl does not exist/],
    ['hf:acme/tasks', [], /hf:OWNER\/REPO\/FILE/],
  ])('explains %s', (input, datasets, message) => expect(locate(input, ...datasets)).rejects.toThrow(message));

  it('fetches a file by hf:, by source and by huggingface_identifier', async () => {
    await hub((request, response) => response.end(request.url));
    const id = { repo_id: 'acme/tasks', artifact_fpath: 'a b.jsonl' };
    const found = await Promise.all([
      locate('hf:acme/tasks/a b.jsonl'),
      locate('dataset:big', { ...missing, source: { type: 'huggingface', ...id } }),
      locate('dataset:big', { ...missing, huggingface_identifier: id }),
    ]);
    for (const { path } of found)
      expect(readFileSync(path, 'utf8')).toBe('/datasets/acme/tasks/resolve/main/a%20b.jsonl');
  });

  it.each([
    ['@refs/convert/parquet/default/train/0000.parquet', 'refs%2Fconvert%2Fparquet/default/train/0000.parquet'],
    ['@refs%2Fconvert%2Fparquet/a.jsonl', 'refs%2Fconvert%2Fparquet/a.jsonl'],
    ['@refs/pr/12/a.jsonl', 'refs%2Fpr%2F12/a.jsonl'],
    ['@v1.0/data/a.jsonl', 'v1.0/data/a.jsonl'],
  ])('reads the revision in %s', async (rest, route) => {
    await hub((request, response) => response.end(request.url));
    const { path } = await locate(`hf:acme/tasks${rest}`);
    expect(readFileSync(path, 'utf8')).toBe(`/datasets/acme/tasks/resolve/${route}`);
  });

  it("takes a split from the README's configs, and joins it again when the repository changes", async () => {
    const repo = {
      'README.md': '---\nconfigs:\n- config_name: default\n  data_files: "part*"\n---\n',
      'train.jsonl': '{"n":0}',
      'part1.jsonl': '{"n":1}',
      'part2.jsonl': '{"n":2}',
    };
    await hub(({ url }, response) => {
      const siblings = Object.keys(repo).map((rfilename) => ({ rfilename }));
      const body = url.startsWith('/api/') ? JSON.stringify({ siblings }) : repo[url.split('/').at(-1)];
      response.writeHead(200, { etag: createHash('sha1').update(body).digest('hex') }).end(body);
    });
    const dataset = { ...missing, huggingface_identifier: { repo_id: 'acme/tasks' } };
    const numbers = async () =>
      (await entriesOf((await locate('dataset:big', dataset)).path)).map(({ record }) => record.n);
    expect(await numbers()).toEqual([1, 2]);
    repo['part2.jsonl'] = '{"n":22}';
    expect(await numbers()).toEqual([1, 22]);
    repo['part3.jsonl'] = '{"n":3}';
    expect(await numbers()).toEqual([1, 22, 3]);
    await locate('hf:acme/tasks/train.jsonl');
    vi.stubEnv('HF_HUB_OFFLINE', '1');
    expect(await numbers()).toEqual([1, 22, 3]);
    rmSync(cachePath('hub/datasets/acme--tasks/main/README.md'));
    expect(await numbers()).toEqual([0]);
  });

  it('joins the shards of a split when no file is named', async () => {
    const siblings = ['README.md', 'data/train-1.jsonl', 'data/test-0.jsonl', 'data/train-0.jsonl'].map(
      (rfilename) => ({ rfilename }),
    );
    await hub(({ url }, response) =>
      response.end(JSON.stringify(url.startsWith('/api/') ? { siblings } : { from: url.slice(-13) })),
    );
    const dataset = { ...missing, huggingface_identifier: { repo_id: 'acme/tasks' } };
    const entries = await entriesOf((await locate('dataset:big', dataset)).path);
    expect(entries.map(({ record }) => record.from)).toEqual(['train-0.jsonl', 'train-1.jsonl']);
    await expect(locate('dataset:big', { ...dataset, type: 'validation' })).rejects.toThrow(/set artifact_fpath/);
  });

  it('spools a pipe, so that it can be read twice', async () => {
    const pipe = join(folder, 'pipe');
    execFileSync('mkfifo', [pipe]);
    const [found] = await Promise.all([locate(pipe), writeFile(pipe, BODY)]);
    expect([readFileSync(found.path, 'utf8'), readFileSync(found.path, 'utf8')]).toEqual([BODY, BODY]);
  });
});
