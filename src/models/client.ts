import { Failure, messageOf } from '../contract/failure.ts';
import { parseOr } from '../contract/json.ts';
import type { Call, Host, Log } from '../contract/links.ts';
import { reasonOf, sleep, untilAborted } from '../support/abort.ts';
import { neverConnected } from '../support/http/exchange.ts';
import type { HttpReply } from '../support/http/http.ts';
import { ReplyMemory } from '../support/http/reply-memory.ts';
import type { BaseUrl } from '../support/http/url.ts';
import { echoRedactor, redact, rememberSecret, rememberSecrets } from '../support/secrets.ts';
import { type Assembler, StreamReader } from './dialects/events.ts';
import { warnerOf } from './dialects/fields.ts';
import { type Fault, faultIn } from './faults.ts';
import { Limiter } from './limiter.ts';
import type { EndpointSettings } from './options.ts';
import { pickReplica, Replica } from './replicas.ts';
import { isFreeRetry, limitPassed, nextStep, type Patience, type Situation, type Step } from './retry.ts';
import { looksLikeIdleCut, Streaming } from './streaming.ts';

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
  /** The header that carries a rollout's id, by which a router keeps its turns on one engine. */
  readonly sessionHeader?: string;
}

/** What came of a probe: a reply of any status, a broken or refused connection, or nothing in time. */
type Presence = 'answers' | 'breaks' | 'silent';
type Body = Record<string, unknown>;

/** One route of an endpoint, and how its replies are read. */
export interface Route {
  readonly route: string;
  /** Says what makes a 200 unusable. */
  inspect?(body: Body, reply: HttpReply): Fault | undefined;
  /** Only a route that has one is ever streamed. */
  assembler?(): Assembler;
  readonly streamOptions?: object;
}

/** One call's progress through its attempts. */
interface Progress {
  readonly failed: Replica[];
  retries: number;
  /** Its own attempts that were throttled. */
  throttles: number;
  /** How long the attempt lasted that seemed to be cut for being idle. */
  cutAfterMs?: number;
}

/** How long an endpoint that has never answered may be silent before it is asked whether it is there. */
const FIRST_SILENCE_MS = 3000;
const REPLY_MEMORY_MIB = 256;

/** Sends requests to an OpenAI-compatible endpoint. This is the one layer that retries. */
export class EndpointClient {
  readonly #replicas: readonly Replica[];
  readonly #limiter: Limiter;
  readonly #streaming: Streaming;
  readonly #memory: ReplyMemory;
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
    this.#streaming = new Streaming(options.stream, warnerOf(options.log, options.name));
    this.#memory = new ReplyMemory(options.max_reply_memory_mb ?? REPLY_MEMORY_MIB);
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
  async post(to: Route, request: object, call: Call): Promise<Body> {
    const { name, host, timeout_s, sessionHeader } = this.options;
    const { signal } = call;
    const headers = sessionHeader ? { ...this.#headers, [sessionHeader]: encodeURIComponent(call.id) } : this.#headers;
    const progress: Progress = { failed: [], retries: 0, throttles: 0 };
    const [repliesBefore, throttlesBefore] = [this.#replies, this.#throttles];
    for (;;) {
      const slot = this.#limiter.acquire(signal);
      const epoch = typeof slot === 'number' ? slot : await slot;
      const replica = pickReplica(this.#replicas, call.id, progress.failed);
      const [began, successesBefore] = [performance.now(), this.#successes];
      const assembler = this.#streaming.isOn(progress.cutAfterMs !== undefined) ? to.assembler?.() : undefined;
      const stream_options = assembler && this.#streaming.asksForUsage ? to.streamOptions : undefined;
      let fault: Fault | undefined;
      try {
        const sending = replica.transport.send({
          method: 'POST',
          path: replica.url.path(to.route),
          headers: assembler ? { ...headers, accept: 'text/event-stream, application/json' } : headers,
          json: assembler ? { ...request, stream: true, stream_options } : request,
          signal,
          timeoutMs: timeout_s * 1000,
          events: assembler && new StreamReader(assembler),
          memory: this.#memory,
        });
        const reply = await (this.#replies === 0 ? this.#unlessAbsent(sending) : sending);
        this.#replies++;
        const body = parseOr(this.#withoutEchoes(reply.text));
        fault = faultIn(reply, body) ?? to.inspect?.(body as Body, reply);
        if (!fault) {
          this.#successes++;
          if (progress.cutAfterMs) this.#streaming.noteSuccess(performance.now() - began, progress.cutAfterMs);
          return body as Body;
        }
        if (fault.throttled && fault.waitMs && !limitPassed(fault.waitMs + 1, this.#patience(call))) {
          this.#limiter.pause(fault.waitMs);
        }
      } catch (error) {
        fault = networkFault(error);
        if (signal.aborted) throw reasonOf(signal);
        if (fault.kind === 'transport_unreachable') replica.rest();
      } finally {
        this.#limiter.release(epoch, fault?.throttled ?? false);
        const outcome = signal.aborted ? 'cancelled' : (fault?.kind ?? 'ok');
        host?.observer?.attempt(name, outcome, (performance.now() - began) / 1000);
      }

      if (assembler && this.#streaming.mends(fault, stream_options !== undefined)) continue;
      const lasted = performance.now() - began;
      if (!assembler && looksLikeIdleCut(fault, lasted)) progress.cutAfterMs = lasted;
      if (fault.throttled) [this.#throttles, progress.throttles] = [this.#throttles + 1, progress.throttles + 1];
      const attempts = progress.failed.push(replica);
      const situation: Situation = {
        ...this.#patience(call),
        fault,
        attempts,
        retries: progress.retries,
        maxRetries: this.options.max_retries,
        hasUntriedReplica: new Set(progress.failed).size < this.#replicas.length,
        hasReplied: this.#replies > repliesBefore ? 'during this call' : repliesBefore ? 'before this call' : 'never',
      };
      const step = nextStep(situation, Math.random());
      if (step.action === 'move') continue;
      await this.#take(step, fault, `${name} (${replica.url.show(to.route)})`, call);
      const served = this.#successes - successesBefore;
      const throttled = this.#throttles - throttlesBefore - progress.throttles;
      if (!isFreeRetry(fault, attempts, { served, throttled })) progress.retries++;
    }
  }

  /** Returns when it is time for the next attempt, or throws. */
  async #take(step: Step, fault: Fault, where: string, call: Call): Promise<void> {
    const { name, log } = this.options;
    switch (step.action) {
      case 'fail':
        throw failureOf(where, fault, step.why);
      case 'stop': {
        const state = this.#replies === 0 ? 'has never answered' : 'has stopped answering';
        const message = `${where} ${state}: ${fault.message}. Check the URL, and that the server is up`;
        throw new Failure('transport_unreachable', redact(message), { fatal: true });
      }
      case 'probe': {
        const presence = await untilAborted(this.#presence(), call.signal);
        return this.#take(presence === 'answers' ? step.ifItAnswers : { action: 'stop' }, fault, where, call);
      }
      case 'wait': {
        const { message } = failureOf(where, fault, `; retrying in ${(step.ms / 1000).toFixed(1)} s`);
        log?.debug(message, { rollout_id: call.id, server: name });
        if (step.ms > 10_000) log?.warnOnce(`${name} asks for waits of over 10 s (status ${fault.status}); waiting`);
        return sleep(step.ms, call.signal);
      }
    }
  }

  #patience({ deadline }: Call): Patience {
    return { timeoutS: this.options.timeout_s, msLeft: deadline === undefined ? undefined : deadline - Date.now() };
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
    const { kind, message, status, fatal } = error;
    return { kind, message: `gave ${message}`, status, fatal, retry: !fatal };
  }
  const { code = '' } = error as NodeJS.ErrnoException;
  if (/^E(?:MFILE|NFILE|ADDRNOTAVAIL|NOBUFS)$/.test(code)) {
    // This machine is out of sockets. Fewer calls at once mend that, and the endpoint is not to blame.
    const message = `could not be called (${code}); lower the concurrency, or raise ulimit -n`;
    return { kind: 'transport_local_resource', status: 503, message, retry: true, throttled: true };
  }
  const kind = neverConnected(error) ? 'transport_unreachable' : 'transport_peer_drop';
  return { kind, message: `failed with ${messageOf(error)}`, retry: true, cut: kind === 'transport_peer_drop' };
}

function failureOf(where: string, { kind, message, status, fatal }: Fault, ending: string): Failure {
  // Redacted before it is cut, so that no half of a key is left.
  const said = redact(message);
  const short = said.length > 700 ? `${said.slice(0, 500)} … ${said.slice(-150)}` : said;
  return new Failure(kind, `${where} ${short}${ending}`, { status, fatal });
}
