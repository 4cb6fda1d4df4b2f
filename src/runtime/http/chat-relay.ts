import { randomUUID } from 'node:crypto';
import express from 'express';
import { Failure } from '../../contract/failure.ts';
import type { Call } from '../../contract/links.ts';
import { CHAT_PARAMS_SCHEMA } from '../../contract/schemas.ts';
import type { ChatCompletion, ChatParams } from '../../contract/wire.ts';
import { chatStream } from '../../models/dialects/chat/stream.ts';
import { sendStream } from '../../models/dialects/events.ts';
import { type Listener, listen } from '../../support/http/listen.ts';
import { LIMITS } from '../../support/limits.ts';
import { demand } from '../../support/schema.ts';
import { handle } from './incoming.ts';

export interface RelayRoute {
  /** A base URL for an OpenAI client. It cannot be guessed, which is all that guards it. */
  readonly url: string;
  /** `session` is the request's X-Session-ID, and `call` ends when the caller leaves. */
  answer(params: ChatParams, session: string | undefined, call: Call): Promise<ChatCompletion>;
  close(): void;
}

/** Chat Completions on loopback, with a base URL for each user, such as one rollout. */
export class ChatRelay {
  private constructor(
    private readonly listener: Listener,
    private readonly routes: Map<string, RelayRoute>,
  ) {}

  static async start(): Promise<ChatRelay> {
    const routes = new Map<string, RelayRoute>();
    const relay = handle('relay', async ({ body, call, response }) => {
      const { params: path, headers } = response.req;
      const route = routes.get(String(path.key));
      if (!route) throw new Failure('cancelled', 'the rollout is over', { status: 410 });
      demand(CHAT_PARAMS_SCHEMA, body);
      const { stream, stream_options, ...params } = body as unknown as ChatParams;
      const whole = route.answer(params, headers['x-session-id'] as string | undefined, call);
      return stream ? sendStream(response, chatStream(stream_options), whole) : whole;
    });
    const app = express()
      .post('/:key/v1/chat/completions', express.raw({ type: () => true, limit: LIMITS.bodyBytes }), relay)
      .use((_request, response) => {
        response.status(404).json({ error: { message: 'ng relays Chat Completions only' } });
      });
    return new ChatRelay(await listen(app, '127.0.0.1', [0], 'fewer open connections'), routes);
  }

  open(answer: RelayRoute['answer']): RelayRoute {
    const key = randomUUID();
    const route = { url: `${this.listener.url}/${key}/v1`, answer, close: () => void this.routes.delete(key) };
    this.routes.set(key, route);
    return route;
  }

  close(): Promise<void> {
    return this.listener.close();
  }
}
