import type { Response, Router } from 'express';
import { Failure } from '../../contract/failure.ts';
import { assistantMessage, CUT_OFF, responseOf } from '../../contract/items.ts';
import type { Call } from '../../contract/links.ts';
import { CHAT_PARAMS_SCHEMA, OPEN_PARAMS_SCHEMA } from '../../contract/schemas.ts';
import type { ChatCompletion, ChatParams, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { toChatCompletion } from '../../models/dialects/chat/reply.ts';
import { chatStream } from '../../models/dialects/chat/stream.ts';
import { sendStream } from '../../models/dialects/events.ts';
import { warnerOf } from '../../models/dialects/fields.ts';
import { toAnthropicError, toAnthropicMessage } from '../../models/dialects/messages/reply.ts';
import { estimateTokens, fromMessagesRequest } from '../../models/dialects/messages/request.ts';
import { MESSAGES_STREAM } from '../../models/dialects/messages/stream.ts';
import { RESPONSES_STREAM } from '../../models/dialects/responses/stream.ts';
import { demand } from '../../support/schema.ts';
import type { LocalModel } from '../local/model.ts';
import { handle, type Incoming, markFailure } from './incoming.ts';

/** Several choices from single requests, since many endpoints ignore or refuse `n`. */
async function sampleMany(model: LocalModel, params: ChatParams, n: number, call: Call): Promise<ChatCompletion> {
  const { seed } = params;
  const ask = (_: unknown, index: number): Promise<ChatCompletion> =>
    model.chat(typeof seed === 'number' ? { ...params, seed: seed + index } : params, call);
  const all = await Promise.all(Array.from({ length: n }, ask));
  const first = all[0] as ChatCompletion;
  const completion_tokens = all.reduce((sum, { usage }) => sum + (usage?.completion_tokens ?? 0), 0);
  const prompt_tokens = first.usage?.prompt_tokens ?? 0;
  const beyondPrompts = all.reduce(
    (sum, { usage }) => sum + (usage?.total_tokens ?? 0) - (usage?.prompt_tokens ?? 0),
    0,
  );
  const total_tokens = prompt_tokens + Math.max(completion_tokens, beyondPrompts);
  return {
    ...first,
    choices: all.flatMap(({ choices }, index) => choices.map((choice) => ({ ...choice, index }))),
    usage: first.usage && { prompt_tokens, completion_tokens, total_tokens },
  };
}

export function modelRoutes(router: Router, server: LocalModel): void {
  const { name, definition, node } = server;
  const model = definition.identify?.(node.config).model ?? name;
  const warn = warnerOf(server.wiring.log, name);

  /** Upstream's agents expect vllm_model to answer an overflow with an empty, cut-off reply. Ours is marked. */
  const overflowReply = (error: unknown, response: Response): ModelResponse => {
    const hidden = node.config.propagate_context_overflow_errors === false;
    if (!(hidden && error instanceof Failure && error.kind === 'context_overflow')) throw error;
    markFailure(response, error);
    const metadata = { ng_termination_reason: error.kind, ng_termination_message: error.message };
    return responseOf(model, [assistantMessage('')], { ...CUT_OFF, metadata });
  };

  router.post(
    '/v1/responses',
    handle(name, async ({ body, call, response }) => {
      demand(OPEN_PARAMS_SCHEMA, body);
      const { stream, stream_options, ...params } = body;
      const whole = server
        .respond(params as unknown as ResponseParams, call)
        .catch((error) => overflowReply(error, response));
      return stream ? sendStream(response, RESPONSES_STREAM, whole) : whole;
    }),
  );
  router.post(
    '/v1/chat/completions',
    handle(name, async ({ body, call, response }) => {
      demand(CHAT_PARAMS_SCHEMA, body);
      const { stream, stream_options, n, ...params } = body as unknown as ChatParams;
      const asking = n && n > 1 ? sampleMany(server, params, n, call) : server.chat(params, call);
      const whole = asking.catch((error) => toChatCompletion(overflowReply(error, response)));
      return stream ? sendStream(response, chatStream(stream_options), whole) : whole;
    }),
  );
  const message = ({ body, call, response }: Incoming): Promise<unknown> => {
    const reply = server.respond(fromMessagesRequest(body, warn), call);
    const whole = reply.then((each) => toAnthropicMessage(each, body.model, warn));
    return body.stream ? sendStream(response, MESSAGES_STREAM, whole) : whole;
  };
  router.post('/v1/messages', handle(name, message, toAnthropicError));
  router.post(
    '/v1/messages/count_tokens',
    handle(name, ({ body }) => ({ input_tokens: estimateTokens(body) }), toAnthropicError),
  );
  router.get('/v1/models', (_request, response) => {
    response.json({ object: 'list', data: [{ id: model, object: 'model', created: 0, owned_by: name }] });
  });
}
