import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import { modelRef } from '../../helpers/harness.ts';

export const verifiersConfig = (keys, rest = {}) => ({
  hosted: { responses_api_agents: { verifiers: { model_server: modelRef(), ...keys } } },
  ...rest,
});

/** A stand-in for the Environments Hub. `routes` takes its URL, and gives a body for each path. */
export async function mockHub(routes) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ path: request.url, authorization: request.headers.authorization });
    const body = routes(url)[request.url];
    const raw = typeof body === 'string' || Buffer.isBuffer(body);
    response.writeHead(body ? 200 : 404, { 'content-type': raw ? 'text/html' : 'application/json' });
    response.end(raw ? body : JSON.stringify(body ?? {}));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  onTestFinished(() => void server.close());
  return { url, requests };
}
