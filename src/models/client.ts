import { Failure, messageOf } from '../contract/failure.ts';
import { parseOr } from '../contract/json.ts';
import type { Call, Host, Log } from '../contract/links.ts';
import { reasonOf, sleep, untilAborted } from '../support/abort.ts';
import { neverConnected } from '../support/http/exchange.ts';
import type { HttpReply } from '../support/http/http.ts';
import { backoffMs } from '../support/http/retry-after.ts';
import type { BaseUrl } from '../support/http/url.ts';
import { echoRedactor, redact, rememberSecret, rememberSecrets } from '../support/secrets.ts';
import { type Fault, faultIn } from './faults.ts';
import { Limiter } from './limiter.ts';
import type { EndpointSettings } from './options.ts';
import { pickReplica, Replica } from './replicas.ts';

export interface ClientOptions extends EndpointSettings {
  /** The model server's name, for messages. */
  readonly name: string;
  readonly log?: Log;
  readonly host?: Host;
  readonly urls: readonly BaseUrl[];
  readonly apiKey?: string | null;
  /** Azure takes the key in `api-key`. */
  readonly keyHeader?: string;
  readonly headers?: Readonly<Record<string, string>> | null;
}

/** What came of a probe: a reply of any status, a broken or refused connection, or nothing in time. */
type Presence = 'answers' | 'breaks' | 'silent';
type Body = Record<string, unknown>;
/** Says what makes a reply unusable. */
export type Inspect = (body: Body) => Fault | undefined;

/** How long an endpoint that has never answered may be silent before it is asked whether it is there. */
const FIRST_SILENCE_MS = 3000;
const MOST_FREE_RETRIES = 100;
/** A wait that an endpoint asks for may be as long as `timeout_s`, or as this. */
const BEARABLE_WAIT_S = 60;

/** Sends requests to an OpenAI-compatible endpoint. This is the one layer that retries. */
export class EndpointClient {
  readonly #replicas: readonly Replica[];
  readonly #limiter: Limiter;
  readonly #headers: Record<string, string> = { 'content-type': 'application/json', accept: 'application/json' };
  readonly #withoutEchoes: (json: string) => string;
  readonly #closing = new AbortController();
  /** Replies of any status, and those that were usable. */
  #replies = 0;
  #successes = 0;
  #throttles = 0;
  #probe: Promise<Presence> | undefined;

  constructor(private readonly options: ClientOptions) {
    const { urls, apiKey, keyHeader, headers } = options;
    this.#replicas = urls.map((url) => new Replica(url));
    this.#limiter = new Limiter(options.max_concurrent_requests, options.requests_per_minute, options.host);
    const key = apiKey?.trim();
    if (key) this.#headers[keyHeader ?? 'authorization'] = keyHeader ? key : `Bearer ${key}`;
    if (urls[0]?.basicAuth) this.#headers.authorization = urls[0].basicAuth;
    for (const [name, value] of Object.entries(headers ?? {})) this.#headers[name.toLowerCase()] = value;
    rememberSecret(key ?? '');
    rememberSecrets(this.#headers);
    const inUrls = urls.flatMap((url) => [url.path(''), url.password]);
    this.#withoutEchoes = echoRedactor([...Object.values(this.#headers).map(String), ...inUrls]);
  }

  /** Gives the parsed reply, or throws a `Failure` that names the server, the URL and the cause. */
  async post(route: string, request: object, call: Call, inspect?: Inspect): Promise<Body> {
    const { name, log, host, max_retries, timeout_s } = this.options;
    const { signal } = call;
    const failed: Replica[] = [];
    const repliesBefore = this.#replies;
    let throttlesIfAlone = this.#throttles;
    for (let retries = 0; ; ) {
      const slot = this.#limiter.acquire(signal);
      const epoch = typeof slot === 'number' ? slot : await slot;
      const replica = pickReplica(this.#replicas, call.id, failed);
      const [began, successesBefore] = [performance.now(), this.#successes];
      let fault: Fault | undefined;
      try {
        const sending = replica.transport.send({
          method: 'POST',
          path: replica.url.path(route),
          headers: this.#headers,
          json: request,
          signal,
          timeoutMs: timeout_s * 1000,
        });
        const reply = await (this.#replies === 0 ? this.#unlessAbsent(sending) : sending);
        this.#replies++;
        const body = parseOr(this.#withoutEchoes(reply.text));
        fault = faultIn(reply, body) ?? inspect?.(body as Body);
        if (!fault) {
          this.#successes++;
          return body as Body;
        }
        if (fault.throttled && fault.waitMs && !this.#limitPassed(call, fault.waitMs + 1))
          this.#limiter.pause(fault.waitMs);
      } catch (error) {
        fault = networkFault(error);
        if (signal.aborted) throw reasonOf(signal);
        if (fault.kind === 'transport_unreachable') replica.rest();
      } finally {
        this.#limiter.release(epoch, fault?.throttled ?? false);
        const outcome = signal.aborted ? 'cancelled' : (fault?.kind ?? 'ok');
        host?.observer?.attempt(name, outcome, (performance.now() - began) / 1000);
      }

      failed.push(replica);
      if (fault.throttled) [this.#throttles, throttlesIfAlone] = [this.#throttles + 1, throttlesIfAlone + 1];
      const where = `${name} (${replica.url.show(route)})`;
      const untried = fault.retry && !fault.status && new Set(failed).size < this.#replicas.length;
      if (untried && fault.kind === 'transport_unreachable') continue;
      const spent = !fault.retry || retries >= max_retries;
      const silent =
        !fault.status && this.#replies === repliesBefore && (spent || (this.#replies === 0 && retries > 1));
      if (silent && (fault.fatal || (await untilAborted(this.#presence(), signal)) !== 'answers')) {
        const state = this.#replies === 0 ? 'has never answered' : 'has stopped answering';
        const message = `${where} ${state}: ${fault.message}. Check the URL, and that the server is up`;
        throw new Failure('transport_unreachable', redact(message), { fatal: true });
      }
      if (spent) throw failureOf(where, fault, failed.length > 1 ? `, after ${failed.length} attempts` : '');

      const waitMs = fault.waitMs === undefined ? backoffMs(retries) : fault.waitMs + Math.random() * 100;
      const wait = `${(waitMs / 1000).toFixed(1)} s`;
      const limit = this.#limitPassed(call, waitMs);
      if (limit) throw failureOf(where, fault, `; a wait of ${wait} would pass ${limit}`);
      log?.debug(`${failureOf(where, fault, '').message}; retrying in ${wait}`, { rollout_id: call.id, server: name });
      if (waitMs > 10_000) log?.warnOnce(`${name} asks for waits of over 10 s (status ${fault.status}); waiting`);
      await sleep(waitMs, signal);
      // When some calls are throttled while others are served, that is the limiter's business, and no sign that
      // this call is doomed. A call that alone is throttled has a fault of its own.
      const busy = this.#successes > successesBefore && this.#throttles > throttlesIfAlone;
      const crowdedOut = fault.throttled && busy && failed.length < MOST_FREE_RETRIES;
      if (!crowdedOut) retries++;
    }
  }

  /** The limit that a wait would pass, if any. */
  #limitPassed({ deadline }: Call, waitMs: number): string | undefined {
    if (deadline !== undefined && Date.now() + waitMs > deadline) return "the rollout's deadline";
    return waitMs > Math.max(this.options.timeout_s, BEARABLE_WAIT_S) * 1000 ? 'timeout_s' : undefined;
  }

  /** A first reply may take long, but then the endpoint still answers other requests. */
  #unlessAbsent(sending: Promise<HttpReply>): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const check = async (): Promise<void> => {
        if (this.#replies > 0 || (await this.#presence()) !== 'silent' || this.#replies > 0) return;
        const message = `no reply to a probe in ${this.options.probe_timeout_s} s (probe_timeout_s)`;
        reject(new Failure('transport_timeout', message, { fatal: true }));
      };
      const timer = setTimeout(check, FIRST_SILENCE_MS);
      sending.then(resolve, reject).then(() => clearTimeout(timer));
    });
  }

  /** Asks every replica for any HTTP reply at all. Callers at the same time share one probe. */
  #presence(): Promise<Presence> {
    const ask = ({ transport, url }: Replica): Promise<HttpReply> =>
      transport.send({
        method: 'GET',
        path: url.path('models'),
        headers: this.#headers,
        signal: this.#closing.signal,
        timeoutMs: this.options.probe_timeout_s * 1000,
      });
    this.#probe ??= Promise.any(this.#replicas.map(ask))
      .then(
        (): Presence => 'answers',
        ({ errors }: AggregateError) => (errors.every((error) => error instanceof Failure) ? 'silent' : 'breaks'),
      )
      .finally(() => {
        this.#probe = undefined;
      });
    return this.#probe;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#replicas.map(({ transport }) => transport.close()));
  }
}

function networkFault(error: unknown): Fault {
  if (error instanceof Failure) {
    return { kind: error.kind, message: `gave ${error.message}`, fatal: error.fatal, retry: !error.fatal };
  }
  const { code = '' } = error as NodeJS.ErrnoException;
  if (/^E(?:MFILE|NFILE|ADDRNOTAVAIL|NOBUFS)$/.test(code)) {
    // This machine is out of sockets. Fewer calls at once mend that, and the endpoint is not to blame.
    const message = `could not be called (${code}); lower the concurrency, or raise ulimit -n`;
    return { kind: 'transport_local_resource', status: 503, message, retry: true, throttled: true };
  }
  const kind = neverConnected(error) ? 'transport_unreachable' : 'transport_peer_drop';
  return { kind, message: `failed with ${messageOf(error)}`, retry: true };
}

function failureOf(where: string, { kind, message, status, fatal }: Fault, ending: string): Failure {
  // Redacted before it is cut, so that no half of a key is left.
  const said = redact(message);
  const short = said.length > 700 ? `${said.slice(0, 500)} … ${said.slice(-150)}` : said;
  return new Failure(kind, `${where} ${short}${ending}`, { status, fatal });
}
