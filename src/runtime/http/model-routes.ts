import type { Router } from 'express';
import { Failure } from '../../contract/failure.ts';
import { assistantMessage, CUT_OFF, responseOf } from '../../contract/items.ts';
import type { Call } from '../../contract/links.ts';
import { CHAT_PARAMS_SCHEMA, RESPONSE_PARAMS_SCHEMA } from '../../contract/schemas.ts';
import type { ChatCompletion, ChatParams, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { fromMessagesRequest, streamMessage, toAnthropicMessage } from '../../models/dialects/anthropic.ts';
import { toChatCompletion } from '../../models/dialects/over-responses.ts';
import { streamChat, streamResponse } from '../../models/dialects/streaming.ts';
import { demand } from '../../support/schema.ts';
import type { LocalModel } from '../local/model.ts';
import { handle } from './incoming.ts';

/** OpenAI adds request fields faster than any list is kept, so a model server passes on those that it does not know. */
const OPEN_PARAMS_SCHEMA = { ...RESPONSE_PARAMS_SCHEMA, additionalProperties: true };

/** Several choices from single requests, since many endpoints ignore or refuse `n`. */
async function sampleMany(model: LocalModel, params: ChatParams, n: number, call: Call): Promise<ChatCompletion> {
  const { seed } = params;
  const ask = (_: unknown, index: number): Promise<ChatCompletion> =>
    model.chat(typeof seed === 'number' ? { ...params, seed: seed + index } : params, call);
  const all = await Promise.all(Array.from({ length: n }, ask));
  const first = all[0] as ChatCompletion;
  const completion_tokens = all.reduce((sum, { usage }) => sum + (usage?.completion_tokens ?? 0), 0);
  const prompt_tokens = first.usage?.prompt_tokens ?? 0;
  return {
    ...first,
    choices: all.flatMap(({ choices }, index) => choices.map((choice) => ({ ...choice, index }))),
    usage: first.usage && { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens },
  };
}

export function modelRoutes(router: Router, server: LocalModel): void {
  const { name, definition, node } = server;
  const model = definition.identify?.(node.config).model ?? name;

  /** Upstream's agents expect vllm_model to answer an overflow with an empty, cut-off reply. Ours is marked. */
  const overflowReply = (error: unknown): ModelResponse => {
    const hidden = node.config.propagate_context_overflow_errors === false;
    if (!(hidden && error instanceof Failure && error.kind === 'context_overflow')) throw error;
    const metadata = { ng_termination_reason: error.kind, ng_termination_message: error.message };
    return responseOf(model, [assistantMessage('')], { ...CUT_OFF, metadata });
  };

  router.post(
    '/v1/responses',
    handle(name, async ({ body, call, response }) => {
      demand(OPEN_PARAMS_SCHEMA, body);
      const { stream, stream_options, ...params } = body;
      const whole = await server.respond(params as unknown as ResponseParams, call).catch(overflowReply);
      return stream ? streamResponse(response, whole) : whole;
    }),
  );
  router.post(
    '/v1/chat/completions',
    handle(name, async ({ body, call, response }) => {
      demand(CHAT_PARAMS_SCHEMA, body);
      const { stream, stream_options, n, ...params } = body as unknown as ChatParams;
      const asking = n && n > 1 ? sampleMany(server, params, n, call) : server.chat(params, call);
      const whole = await asking.catch((error) => toChatCompletion(overflowReply(error)));
      return stream ? streamChat(response, whole, stream_options?.include_usage ?? false) : whole;
    }),
  );
  router.post(
    '/v1/messages',
    handle(name, async ({ body, call, response }) => {
      const reply = await server.respond(fromMessagesRequest(body), call).catch(overflowReply);
      const whole = toAnthropicMessage(reply, body.model);
      return body.stream ? streamMessage(response, whole) : whole;
    }),
  );
  router.get('/v1/models', (_request, response) => {
    response.json({ object: 'list', data: [{ id: model, object: 'model', created: 0, owned_by: name }] });
  });
}
