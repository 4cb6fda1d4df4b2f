import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { sharedController } from '../../src/support/abort.ts';
import { neverConnected } from '../../src/support/http/exchange.ts';
import { freeAddress } from '../../src/support/http/listen.ts';
import { Transport } from '../../src/support/http/transport.ts';

const { signal } = sharedController();
const hashOf = (text) => createHash('sha1').update(text).digest('hex');
const post = (transport, json) => transport.send({ method: 'POST', path: '/', headers: {}, json, signal });

async function transportTo(handler) {
  const server = createServer(handler);
  await new Promise((ready) => server.listen(0, '127.0.0.1', ready));
  const transport = new Transport(`http://127.0.0.1:${server.address().port}`);
  onTestFinished(async () => {
    await transport.close();
    server.close();
  });
  return transport;
}

test('each body arrives as it was written, though the encoder reuses its memory', async () => {
  const transport = await transportTo(async (request, response) => {
    await delay(Math.random() * 20);
    response.end(hashOf(Buffer.concat(await request.toArray())));
  });
  const sizes = [10, 2037, 4085, 4086, 9000, 9001, 70_000, 262_133, 300_000];
  const caller = async (_, caller) => {
    for (let turn = 0; turn < 12; turn++) {
      const json = { text: String((caller + turn) % 10).repeat(sizes[(caller * 7 + turn) % sizes.length]) };
      expect((await post(transport, json)).text).toBe(hashOf(JSON.stringify(json)));
    }
  };
  await Promise.all(Array.from({ length: 40 }, caller));
});

test('a reply has its headers, repeated ones included', async () => {
  const transport = await transportTo((_request, response) => {
    response.writeHead(429, { 'Retry-After': '3', 'Set-Cookie': ['a=1', 'b=2'] }).end('slow down');
  });
  const { status, text, headers } = await post(transport, {});
  expect([status, text]).toEqual([429, 'slow down']);
  expect(headers).toMatchObject({ 'retry-after': '3', 'set-cookie': ['a=1', 'b=2'] });
});

test('a refused connection is told from one that broke after the request was sent', async () => {
  const dropping = await transportTo((request) => request.socket.destroy());
  const refusing = new Transport((await freeAddress()).url);
  expect(await post(dropping, {}).catch(neverConnected)).toBe(false);
  expect(await post(refusing, {}).catch(neverConnected)).toBe(true);
  await refusing.close();
});
