import type { IncomingMessage, ServerResponse } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { messageOf } from '../../contract/failure.ts';
import { countTurns, inputItems, textOf } from '../../contract/items.ts';
import type { ChatMessage, Fields, Item, ResponseParams } from '../../contract/wire.ts';
import { sleep } from '../../support/abort.ts';
import { listen } from '../../support/http/listen.ts';
import { toItems } from '../dialects/chat-messages.ts';
import { toChatCompletion } from '../dialects/over-responses.ts';
import { streamChat, streamResponse } from '../dialects/streaming.ts';
import { faultReply, generation, type MockReply, type MockRequest, promptIds, withTokenIds } from './replies.ts';

export interface MockOptions {
  readonly port?: number;
  readonly api?: 'both' | 'responses' | 'chat';
  readonly apiKey?: string;
  /** A string is the text of the reply. */
  reply(request: MockRequest): MockReply | string | Promise<MockReply | string>;
}

export interface Mock {
  /** The base URL, ending in `/v1`. */
  readonly url: string;
  readonly port: number;
  close(): Promise<void>;
}

function send(response: ServerResponse, { status = 200, body }: MockReply): void {
  response
    .writeHead(status, { 'content-type': 'application/json' })
    .end(typeof body === 'string' ? body : JSON.stringify(body));
}

function textOfItem(item: Item): string {
  if (item.type === 'function_call') return `${item.name}(${item.arguments})`;
  return textOf(item.type === 'function_call_output' ? item.output : item.content);
}

async function readRequest(
  incoming: IncomingMessage,
  api: MockRequest['api'],
  signal: AbortSignal,
): Promise<MockRequest> {
  const body: Fields = JSON.parse(await readText(incoming));
  const items =
    api === 'chat' ? toItems(body.messages as ChatMessage[]) : inputItems(body as unknown as ResponseParams);
  const { url = '', headers } = incoming;
  return {
    api,
    url,
    headers,
    body,
    items,
    text: items.map(textOfItem).join('\n'),
    turn: countTurns(items) + 1,
    signal,
  };
}

function answer(request: MockRequest, reply: MockReply, response: ServerResponse): void {
  const { fault } = reply;
  const { stream, stream_options, return_tokens_as_token_ids } = request.body;
  for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
  if (fault === 'hang') return;
  if (fault === 'reset') response.destroy();
  else if (fault === 'cut')
    response.writeHead(200, { 'content-length': 1000 }).write('{"id":', () => response.destroy());
  else if (fault || reply.status || reply.body !== undefined) send(response, fault ? faultReply(fault) : reply);
  else if (request.api === 'responses') {
    if (stream) streamResponse(response, generation(request, reply));
    else send(response, { body: generation(request, reply) });
  } else {
    const completion = toChatCompletion(generation(request, reply));
    if (stream) streamChat(response, completion, Boolean((stream_options as Fields | undefined)?.include_usage));
    else send(response, { body: return_tokens_as_token_ids ? withTokenIds(completion, request) : completion });
  }
}

/** An OpenAI-compatible endpoint on loopback that says what it is told to. */
export async function startMock({ port = 0, api: speaks = 'both', apiKey, reply }: MockOptions): Promise<Mock> {
  const serve = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const path = incoming.url?.split('?')[0] ?? '';
    const api = path.endsWith('/responses') ? 'responses' : path.endsWith('/chat/completions') ? 'chat' : undefined;
    const { authorization, 'api-key': azureKey } = incoming.headers;
    if (apiKey && authorization !== `Bearer ${apiKey}` && azureKey !== apiKey) return send(response, faultReply(401));
    if (path.endsWith('/models'))
      return send(response, { body: { object: 'list', data: [{ id: 'mock', object: 'model' }] } });
    if (path === '/tokenize')
      return send(response, { body: { tokens: promptIds(JSON.parse(await readText(incoming))) } });
    if (!api || (speaks !== 'both' && speaks !== api))
      return send(response, { status: 404, body: { detail: 'Not Found' } });
    const gone = new AbortController();
    response.once('close', () => response.writableFinished || gone.abort());
    const request = await readRequest(incoming, api, gone.signal);
    const told = await reply(request);
    if (typeof told !== 'string' && told.delay_ms) await sleep(told.delay_ms, gone.signal);
    answer(request, typeof told === 'string' ? { text: told } : told, response);
  };
  const listener = await listen(
    (incoming, response) =>
      serve(incoming, response).catch((error) =>
        send(response, { status: 400, body: { error: { message: messageOf(error) } } }),
      ),
    '127.0.0.1',
    [port],
    '--port',
  );
  return { url: `${listener.url}/v1`, port: listener.port, close: listener.close };
}
