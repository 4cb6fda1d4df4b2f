import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { answerOf } from '../../src/contract/items.ts';
import { faultIn } from '../../src/models/faults.ts';
import { retryAfterMs } from '../../src/support/http/retry-after.ts';
import { BaseUrl } from '../../src/support/http/url.ts';
import { mock } from '../helpers/harness.ts';
import { chatReply, modelAt, modelOn } from '../helpers/models.ts';

const soon = { 'retry-after-ms': 1 };
const classify = (status, body, headers = {}) => faultIn({ status, headers, text: JSON.stringify(body) }, body);
const says = (message, rest = {}) => ({ error: { message, ...rest } });

async function listening(server) {
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

async function closedUrl() {
  const endpoint = await mock('');
  await endpoint.close();
  return endpoint.url;
}

describe('what a reply means', () => {
  test.each([
    [400, says('x', { code: 'context_length_exceeded' })],
    [400, { object: 'error', message: "This model's maximum context length is 4096 tokens" }],
    [400, says("The input (9 tokens) is longer than the model's context length (8 tokens).")],
    [500, says('request too big', { type: 'exceed_context_size_error' })],
    [400, says('prompt is too long: 210000 tokens')],
    [400, [says('The input token count (2000000) exceeds the maximum number of tokens allowed')]],
  ])('an overflow (%#) is never retried', (status, body) => {
    expect(classify(status, body)).toMatchObject({ kind: 'context_overflow', retry: undefined });
  });

  test.each([
    [429, says('x', { code: 'insufficient_quota' }), 'provider_quota_exhausted'],
    [402, says('pay'), 'provider_quota_exhausted'],
    [429, [says('Quota exceeded for metric: requests, limit: 0. Retry in 4s')], 'provider_quota_exhausted'],
    [429, says('Quota exceeded', { details: [{ quotaId: 'RequestsPerDayPerProject' }] }), 'provider_quota_exhausted'],
    [401, says('no'), 'provider_refused'],
    [403, says('This key lacks permission'), 'provider_refused'],
    [404, says('models/x-1 is not found for API version v1'), 'provider_refused'],
    [400, says('Your credit balance is too low'), 'provider_quota_exhausted'],
    [400, [says('API key not valid')], 'provider_refused'],
    [404, { object: 'error', message: 'The model `x` does not exist.' }, 'provider_refused'],
    [404, { error: "model 'x' not found" }, 'provider_refused'],
    [200, says('no', { code: 401 }), 'provider_refused'],
  ])('status %i with this body (%#) stops a run', (status, body, kind) => {
    expect(classify(status, body)).toMatchObject({ kind, fatal: true });
  });

  test.each([
    [400, says('max_tokens must be at least 1'), 'provider_refused'],
    [400, says('filtered', { code: 'content_filter' }), 'content_filter'],
    [403, says('Your input was flagged by moderation'), 'content_filter'],
    [422, { detail: 'bad' }, 'provider_refused'],
    [422, { detail: [{ input: 'Why does my bank say insufficient balance?' }] }, 'provider_refused'],
    [400, says('The model called the tool foo, which does not exist'), 'provider_refused'],
    [400, says('Invalid model output'), 'provider_refused'],
    [403, says('Forbidden'), 'provider_refused'],
  ])('status %i with this body (%#) fails only the row', (status, body, kind) => {
    const fault = classify(status, body);
    expect([fault.kind, fault.retry, fault.fatal]).toEqual([kind, undefined, undefined]);
  });

  test("the model's own words are never taken for an error", () => {
    expect(
      classify(200, chatReply({ content: 'insufficient_quota: maximum context length' }, {}, { error: null }).body),
    ).toBeUndefined();
  });

  test('x-should-retry is obeyed', () => {
    expect(classify(500, says('x'), { 'x-should-retry': 'false' }).retry).toBe(false);
    expect(classify(400, says('x'), { 'x-should-retry': 'true' }).retry).toBe(true);
  });

  test.each([
    [{ 'retry-after-ms': '250', 'retry-after': '9' }, '', 250],
    [{ 'retry-after': '1.5' }, '', 1500],
    [{ 'retry-after': 'Thu, 01 Jan 1970 00:00:07 GMT' }, '', 7000],
    [{}, '{"retryDelay": "3s"}', 3000],
    [{ 'retry-after': '-4' }, '', undefined],
    [{ 'retry-after': 'soon' }, '', undefined],
  ])('Retry-After %j %s', (headers, body, ms) => expect(retryAfterMs(headers, body, 0)).toBe(ms));

  test.each([
    ['http://h/v1/', '/v1/responses'],
    ['http://h/api/v1/chat/completions', '/api/v1/responses'],
    ['http://h/openai/v1?api-version=2', '/openai/v1/responses?api-version=2'],
  ])('the base URL %s', (base, path) => expect(new BaseUrl(base).path('responses')).toBe(path));
});

describe('retries', () => {
  test('each passing fault is retried', async () => {
    const faults = [
      ...[408, 409, 429, 500, 502, 503, 'garbage', 'error_in_200', 'no_output', 'cut', 'reset', 'hang'].map(
        (fault) => ({ fault }),
      ),
      { body: { status: 'failed', output: [] } },
      { body: { output: [], status: 'failed', error: { code: 'server_error', message: 'x' } } },
    ];
    const seen = new Set();
    const { ask, requests } = await modelOn(({ text }) => (seen.has(text) ? 'fine' : seen.add(text) && faults[text]), {
      timeout_s: 2,
    });
    const replies = await Promise.all(faults.map((_, index) => ask({ input: String(index) })));
    expect(replies.map(answerOf)).toEqual(faults.map(() => 'fine'));
    expect(requests).toHaveLength(faults.length * 2);
  });

  test.each(['error', 'abort'])('finish_reason %s is no answer', async (finish_reason) => {
    const { ask } = await modelOn(chatReply({ content: 'half' }, { finish_reason }), { api: 'chat', max_retries: 0 });
    await expect(ask()).rejects.toMatchObject({ kind: 'provider_unavailable' });
  });

  test('attempts are capped', async () => {
    const { ask, requests } = await modelOn({ fault: 503, headers: soon }, { max_retries: 2 });
    await expect(ask()).rejects.toMatchObject({ fatal: false, message: expect.stringContaining('after 3 attempts') });
    expect(requests).toHaveLength(3);
  });

  test('Retry-After holds back every call to the endpoint', async () => {
    let until;
    const { ask, requests } = await modelOn(
      () => {
        until ??= Date.now() + 700;
        return Date.now() < until ? { fault: 429, headers: { 'retry-after': 0.7 } } : 'fine';
      },
      { max_concurrent_requests: 1, max_retries: 1 },
    );
    await Promise.all([ask(), ask(), ask()]);
    expect(requests).toHaveLength(4);
  });

  test('a wait past the deadline fails at once', async () => {
    const { ask } = await modelOn({ fault: 429, headers: { 'retry-after': 3600 } });
    await expect(ask({}, { deadline: Date.now() + 60_000 })).rejects.toThrow("would pass the rollout's deadline");
  });

  test('so does a wait past timeout_s', async () => {
    const { ask } = await modelOn({ fault: 429, headers: { 'retry-after': 3600 } });
    await expect(ask()).rejects.toThrow('would pass timeout_s');
  });

  test('a call that alone is throttled keeps to max_retries', async () => {
    const reply = ({ text }) => (text === 'doomed' ? { fault: 503, headers: soon } : 'fine');
    const { ask, requests } = await modelOn(reply, { max_retries: 2 });
    let failure;
    ask({ input: 'doomed' }).catch((error) => (failure = error));
    while (!failure) await ask();
    expect(requests.filter(({ text }) => text === 'doomed')).toHaveLength(3);
  });

  test('concurrency falls to what the endpoint takes, and no call fails', async () => {
    let busy = 0;
    const { ask, requests } = await modelOn(async () => {
      if (busy >= 4) return { fault: 429 };
      busy++;
      await new Promise((resolve) => setTimeout(resolve, 10));
      busy--;
      return 'fine';
    });
    const worker = async () => {
      for (let turn = 0; turn < 8; turn++) await ask();
    };
    await Promise.all(Array.from({ length: 50 }, worker));
    expect(requests.length).toBeLessThan(400 * 1.6);
  });

  test('max_concurrent_requests and requests_per_minute hold', async () => {
    let [busy, most] = [0, 0];
    const capped = await modelOn(
      async () => {
        most = Math.max(most, ++busy);
        await new Promise((resolve) => setTimeout(resolve, 20));
        busy--;
        return 'fine';
      },
      { max_concurrent_requests: 3 },
    );
    await Promise.all(Array.from({ length: 12 }, () => capped.ask()));
    expect(most).toBe(3);

    const slow = await modelOn('fine', { requests_per_minute: 1 });
    await slow.ask();
    await expect(slow.ask({}, { signal: AbortSignal.timeout(300) })).rejects.toMatchObject({ kind: 'cancelled' });
    expect(slow.requests).toHaveLength(1);
  });
});

describe('endpoints that are not there', () => {
  test('a closed port is fatal', async () => {
    const url = await closedUrl();
    await expect((await modelAt(url))()).rejects.toMatchObject({
      fatal: true,
      message: expect.stringMatching(/never answered.*ECONNREFUSED/),
    });
  });

  test('so is one that accepts and stays silent, whereas a slow first reply is waited for', async () => {
    const silent = await modelAt(await listening(createTcpServer((socket) => socket.resume().on('error', () => {}))), {
      probe_timeout_s: 0.5,
    });
    const slow = await modelOn({ text: 'late', delay_ms: 4000 }, { probe_timeout_s: 0.9 });
    const [failure, reply] = await Promise.all([silent().catch((error) => error), slow.ask()]);
    expect(failure).toMatchObject({ fatal: true, message: expect.stringContaining('never answered') });
    expect(answerOf(reply)).toBe('late');
  });

  test('a base URL without /v1 gets the suggestion', async () => {
    const url = await listening(createServer((_request, response) => response.writeHead(404).end('nope')));
    await expect((await modelAt(url))()).rejects.toMatchObject({
      fatal: true,
      message: expect.stringContaining(`did you mean ${url}/v1?`),
    });
  });

  test('several URLs share the load, each session stays on one, and a dead one is skipped', async () => {
    const [a, b] = [await mock('a'), await mock('b')];
    const ask = await modelAt([a.url, await closedUrl(), b.url], { max_retries: 0 });
    const round = () =>
      Promise.all(Array.from({ length: 60 }, async (_, id) => answerOf(await ask({}, { id: `0:${id}` }))));
    const first = await round();
    expect(await round()).toEqual(first);
    expect(Math.min(a.requests.length, b.requests.length)).toBeGreaterThan(30);
  });

  test('a proxy is used for other hosts, and never for loopback', async () => {
    const proxy = await mock('by proxy');
    vi.stubEnv('http_proxy', new URL(proxy.url).origin).stubEnv('no_proxy', '');
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(answerOf(await (await modelAt('http://model.invalid/v1'))())).toBe('by proxy');
    expect(answerOf(await (await modelOn('direct')).ask())).toBe('direct');
  });
});
