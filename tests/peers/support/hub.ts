import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const COMMIT = 'a'.repeat(40);

/**
 * A hub with one data set, as much of one as Python's `datasets` needs. Under `env` it is the proxy too, so whatever
 * that would ask of another host comes here, and is refused.
 */
export async function standInHub(repo, files) {
  const oid = (name) => createHash('sha1').update(files[name]).digest('hex');
  const entry = (path) => ({ type: 'file', path, oid: oid(path), size: Buffer.byteLength(files[path]) });
  const downloads = [];
  const server = createServer(async (request, response) => {
    const path = decodeURIComponent(request.url.replace(/^http:\/\/127\.0\.0\.1:\d+|\?.*/g, ''));
    const body = await text(request);
    const json = (value) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    const [, api] = new RegExp(`^/api/datasets/${repo}(?:/revision/\\w+$|/(tree|paths-info)/\\w+$|$)`).exec(path) ?? [
      0, 0,
    ];
    const file = new RegExp(`^/datasets/${repo}/resolve/\\w+/(.+)`).exec(path)?.[1];
    if (api === 'tree') return json(Object.keys(files).map(entry));
    if (api === 'paths-info')
      return json(
        Object.keys(files)
          .filter((name) => body.includes(name))
          .map(entry),
      );
    if (api === undefined)
      return json({ id: repo, sha: COMMIT, siblings: Object.keys(files).map((rfilename) => ({ rfilename })) });
    if (!files[file])
      return response.writeHead(404, { 'x-error-code': 'EntryNotFound', 'x-repo-commit': COMMIT }).end();
    if (request.method === 'GET') downloads.push(file);
    const headers = { etag: `"${oid(file)}"`, 'x-repo-commit': COMMIT, 'content-length': entry(file).size };
    return response.writeHead(200, headers).end(files[file]);
  });
  server.on('connect', (_request, socket) => socket.end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const proxies = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'].map((name) => [name, url]);
  const env = {
    HF_ENDPOINT: url,
    HF_UPDATE_DOWNLOAD_COUNTS: '0',
    ...Object.fromEntries(proxies),
    no_proxy: '',
    NO_PROXY: '',
  };
  return { env, downloads };
}
