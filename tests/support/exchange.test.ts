import { expect, test } from 'vitest';
import { borrowBody } from '../../src/support/bodies.ts';
import { Exchange } from '../../src/support/http/exchange.ts';

function sending(socket) {
  const body = borrowBody('a'.repeat(5000));
  const request = { signal: new AbortController().signal };
  const ignore = () => {};
  return { body, exchange: new Exchange(request, ignore, ignore, { socket, release: ignore }, body) };
}
const next = () => borrowBody('b'.repeat(5000)).buffer;

test('a body is reused only once the socket has sent all of it, and only once', () => {
  const socket = { writableLength: 1200 };
  const { body, exchange } = sending(socket);
  exchange.onRequestSent();
  expect(next() === body.buffer).toBe(false);
  socket.writableLength = 0;
  exchange.onRequestSent();
  exchange.onComplete();
  expect(next() === body.buffer).toBe(true);
  expect(next() === body.buffer).toBe(false);
});

test('behind a proxy, where the socket is unknown, a body is never reused', () => {
  const { body, exchange } = sending(undefined);
  exchange.onRequestSent();
  exchange.onComplete();
  expect(next() === body.buffer).toBe(false);
});
