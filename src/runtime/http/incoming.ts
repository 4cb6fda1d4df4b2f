/** One HTTP request as a call, and its result or failure as a reply. */

import { randomUUID } from 'node:crypto';
import type { Request, RequestHandler, Response } from 'express';
import { Failure, ToolError } from '../../contract/failure.ts';
import { isObject, parseJson } from '../../contract/json.ts';
import type { Call, Log } from '../../contract/links.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import type { Fields } from '../../contract/wire.ts';
import { endOfTurn } from '../../support/event-loop.ts';
import { jsonBytes } from '../../support/json-bytes.ts';
import { keepSource } from '../../support/json-source.ts';
import { isTooDeep, LIMITS } from '../../support/limits.ts';
import { redact } from '../../support/secrets.ts';
import { isRefusal, refusalBody } from '../local/refusal.ts';
import { callFields, FAILURE_HEADER, USAGE_HEADER } from './call-headers.ts';
import { cookieName, sessionIdIn } from './cookies.ts';

export interface Incoming {
  readonly body: Fields;
  readonly call: Call;
  /** The id in this server's cookie, if the caller sent one. */
  readonly sessionId: string | undefined;
  readonly response: Response;
  /** Gives the caller another session from now on. */
  setSession(id: string): void;
}

/** A reply that is sent as it is, and not as JSON. */
export class PlainText {
  constructor(readonly text: string) {}
}

const CALLER_LEFT = new Failure('cancelled', 'the caller is gone');
const STATUS_BY_KIND: Readonly<Record<string, number>> = {
  bad_row: 422,
  session_lost: 410,
  overloaded: 503,
  transport_timeout: 504,
  agent_timeout: 504,
  transport_unreachable: 502,
  transport_peer_drop: 502,
};

function bodyOf(request: Request): Fields {
  const refuse = (type: string, msg: string): Misshapen => new Misshapen([{ type, loc: [], msg }]);
  const text = Buffer.isBuffer(request.body) ? request.body.toString() : '';
  request.body = undefined;
  let body: unknown;
  try {
    body = text === '' ? {} : parseJson(text);
  } catch (error) {
    throw refuse('json_invalid', `is not JSON: ${(error as Error).message}`);
  }
  if (!isObject(body)) throw refuse('type', 'must be a JSON object');
  if (isTooDeep(body)) throw refuse('too_deep', `nests more than ${LIMITS.depth} levels deep`);
  return keepSource(body, text);
}

export function sendJson(response: Response, status: number, body: unknown): void {
  const bytes = jsonBytes(body);
  response.writeHead(status, { 'content-type': 'application/json', 'content-length': bytes.length });
  response.end(bytes);
}

/** Names a failure in the reply's head, unless that has gone out. */
export function markFailure(response: Response, { kind, message, fatal }: Failure): void {
  const described = JSON.stringify({ kind, reason: redact(message).slice(0, 600), fatal });
  if (!response.headersSent) response.setHeader(FAILURE_HEADER, encodeURIComponent(described));
}

/** The fields in which another API's clients read a failure that is sent with this status. */
type ErrorShape = (failure: Failure, status: number) => Fields;

/** A failure in a shape that OpenAI's clients and our own links both read. */
export function sendFailure(response: Response, error: unknown, shape?: ErrorShape): void {
  const failure = Failure.from(error, 'agent_run_error');
  const send = (status: number, body: object): void =>
    sendJson(response, status, { ...body, ...shape?.(failure, status) });
  if (isRefusal(error)) {
    send(error instanceof ToolError ? 400 : 422, refusalBody(error));
    return;
  }
  const { kind, message, status, fatal } = failure;
  const reason = redact(message);
  markFailure(response, failure);
  // Retries are spent by now, and a second layer of them would multiply the attempts.
  if (kind === 'overloaded') response.setHeader('retry-after', '1');
  else response.setHeader('x-should-retry', 'false');
  send(status && status >= 400 ? status : (STATUS_BY_KIND[kind] ?? 500), {
    error: { message: reason, type: kind, code: kind === 'context_overflow' ? 'context_length_exceeded' : kind },
    failure_kind: kind,
    failure_reason: reason,
    ...(fatal && { _ng_failure_fatal: true }),
  });
}

/** An Express handler that sends what `run` returns. When the caller leaves, or has its reply, the call is aborted. */
export function handle(server: string, run: (incoming: Incoming) => unknown, errorShape?: ErrorShape): RequestHandler {
  const cookie = cookieName(server);
  return async (request, response) => {
    const controller = new AbortController();
    response.once('close', () => controller.abort(CALLER_LEFT));
    if (request.socket.destroyed) controller.abort(CALLER_LEFT);
    await endOfTurn();
    const cookies = request.headers.cookie;
    const sessionId = sessionIdIn(cookies, server);
    const setSession = (id: string): void => {
      response.setHeader('set-cookie', `${cookie}=${id}; Path=/; HttpOnly; SameSite=Lax`);
    };
    const id = sessionId ?? randomUUID();
    setSession(id);
    try {
      const call = { id, signal: controller.signal, usage: {}, cookies, ...callFields(request.headers) };
      const result = await run({ body: bodyOf(request), call, sessionId, response, setSession });
      if (response.headersSent) return;
      if (Object.keys(call.usage).length > 0)
        response.setHeader(USAGE_HEADER, encodeURIComponent(JSON.stringify(call.usage)));
      if (result instanceof PlainText)
        response.type('text/plain').set('x-content-type-options', 'nosniff').send(result.text);
      else sendJson(response, 200, result);
    } catch (error) {
      (request.app.locals.log as Log | undefined)?.debug(`${request.path} failed: ${(error as Error).message}`, {
        server,
        rollout_id: id,
      });
      if (response.headersSent) response.destroy();
      else sendFailure(response, error, errorShape);
    }
  };
}
