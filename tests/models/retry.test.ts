import { expect, test } from 'vitest';
import { isFreeRetry, nextStep } from '../../src/models/retry.ts';

const busy = { kind: 'provider_unavailable', status: 503, retry: true, throttled: true };
const refused = { kind: 'provider_refused', status: 400 };
const closed = { kind: 'transport_unreachable', retry: true };
const dropped = { kind: 'transport_peer_drop', retry: true };
const usual = { maxRetries: 5, attempts: 1, retries: 0, timeoutS: 3600, hasReplied: 'during this call' };

const wait = (ms) => ({ action: 'wait', ms });
const fail = (why) => ({ action: 'fail', why });
const probe = (ifItAnswers) => ({ action: 'probe', ifItAnswers });
const spent = { attempts: 6, retries: 5 };

test.each([
  ['a first retry', { fault: busy }, wait(500)],
  ['a third retry', { fault: busy, retries: 2 }, wait(2000)],
  ['a late retry', { fault: busy, retries: 9, maxRetries: 20 }, wait(8000)],
  ['a wait that was asked for', { fault: { ...busy, waitMs: 30_000 } }, wait(30_000)],
  ['a minute, whatever timeout_s', { fault: { ...busy, waitMs: 60_000 }, timeoutS: 1 }, wait(60_000)],
  [
    'a longer one',
    { fault: { ...busy, waitMs: 61_000 }, timeoutS: 1 },
    fail('; a wait of 61.0 s would pass timeout_s'),
  ],
  ['a near deadline', { fault: busy, msLeft: 499 }, fail("; a wait of 0.5 s would pass the rollout's deadline")],
  ['a refusal', { fault: refused }, fail('')],
  ['no retries left', { fault: busy, ...spent }, fail(', after 6 attempts')],
  ['a dead replica beside another', { fault: closed, hasUntriedReplica: true, maxRetries: 0 }, { action: 'move' }],
  ['a busy replica beside another', { fault: busy, hasUntriedReplica: true }, wait(500)],
  ['a drop, which may have arrived', { fault: dropped, hasUntriedReplica: true }, wait(500)],
  ['an endpoint that may be starting', { fault: closed, hasReplied: 'never', retries: 1 }, wait(1000)],
  ['one that has not started', { fault: closed, hasReplied: 'never', retries: 2 }, probe(wait(2000))],
  ['one that may be restarting', { fault: closed, hasReplied: 'before this call', retries: 4 }, wait(8000)],
  ['one that is gone', { fault: closed, hasReplied: 'before this call', ...spent }, probe(fail(', after 6 attempts'))],
  ['one that drops this call alone', { fault: dropped, ...spent }, fail(', after 6 attempts')],
  ['a failed probe', { fault: { kind: 'transport_timeout', fatal: true }, hasReplied: 'never' }, { action: 'stop' }],
])('after %s', (_name, facts, step) => expect(nextStep({ ...usual, ...facts }, 0)).toEqual(step));

test('jitter shortens our own wait, and lengthens one that was asked for', () => {
  expect(nextStep({ ...usual, fault: busy }, 1)).toEqual(wait(250));
  expect(nextStep({ ...usual, fault: { ...busy, waitMs: 1000 } }, 1)).toEqual(wait(1100));
});

test.each([
  [busy, 1, { served: 1, throttled: 1 }, true],
  [busy, 1, { served: 0, throttled: 9 }, false],
  [busy, 1, { served: 9, throttled: 0 }, false],
  [busy, 100, { served: 1, throttled: 1 }, false],
  [dropped, 1, { served: 1, throttled: 1 }, false],
])('a retry is free only in a crowd (%#)', (fault, attempts, others, free) => {
  expect(isFreeRetry(fault, attempts, others)).toBe(free);
});
