import type { IncomingMessage, ServerResponse } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { messageOf } from '../../contract/failure.ts';
import { countTurns, inputItems, textOf } from '../../contract/items.ts';
import type { ChatCompletion, ChatMessage, Fields, Item, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { sleep } from '../../support/abort.ts';
import { listen } from '../../support/http/listen.ts';
import { toItems } from '../dialects/chat/messages.ts';
import { chatStream } from '../dialects/chat/stream.ts';
import { dataFrame, KEEP_ALIVE_COMMENT } from '../dialects/events.ts';
import { RESPONSES_STREAM } from '../dialects/responses/stream.ts';
import { type FaultName, faultReply, type MockReply, type MockRequest, promptIds, wholeReply } from './replies.ts';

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

const KEEP_ALIVE_MS = 50;
/** How long `idle_cut` lets a connection be silent. */
const IDLE_MS = 200;

function send(response: ServerResponse, { status = 200, body }: MockReply): void {
  response
    .writeHead(status, { 'content-type': response.getHeader('content-type') ?? 'application/json' })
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

/** What an unstreamed reply suffers in place of a stream's fault. */
const UNSTREAMED: Partial<Record<FaultName, FaultName>> = {
  idle_cut: 'reset',
  stream_cut: 'cut',
  stream_unfinished: 'no_output',
  stream_error: 'error_in_200',
  stream_garbage: 'garbage',
  stream_hang: 'hang',
};

function framesOf(request: MockRequest, reply: MockReply): string[] {
  const whole = wholeReply(request, reply);
  if (request.api === 'responses') return RESPONSES_STREAM.frames(whole as ModelResponse);
  return chatStream(request.body.stream_options).frames(whole as ChatCompletion);
}

/** A stream's fault strikes after the text, and before the event that says how the reply ended. */
async function stream(request: MockRequest, reply: MockReply, response: ServerResponse): Promise<void> {
  const { fault, delay_ms } = reply;
  const frames = framesOf(request, reply).map((frame) => `${frame}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (delay_ms) {
    const beat = setInterval(() => response.write(`${KEEP_ALIVE_COMMENT}\n\n`), KEEP_ALIVE_MS);
    await sleep(delay_ms, request.signal).finally(() => clearInterval(beat));
  }
  const rest = frames.splice(request.api === 'chat' ? 1 : -1).join('');
  await new Promise((written) => response.write(frames.join(''), written));
  if (fault === 'stream_cut') response.destroy();
  else if (fault === 'stream_unfinished') response.end();
  else if (fault === 'stream_error') response.end(`${dataFrame(faultReply('error_in_200').body as Fields)}\n\n`);
  else if (fault === 'stream_garbage') response.end(`data: {"id":\n\n${rest}`);
  else if (fault !== 'stream_hang') response.end(rest);
}

async function answer(request: MockRequest, reply: MockReply, response: ServerResponse): Promise<void> {
  for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
  const isRaw = reply.status !== undefined || reply.body !== undefined;
  const generates = (fault?: FaultName): boolean => (fault ? fault === 'abort' || fault === 'filter' : !isRaw);
  const standIn = reply.fault && UNSTREAMED[reply.fault];
  if (request.body.stream && (standIn || generates(reply.fault))) return stream(request, reply, response);
  const fault = standIn ?? reply.fault;
  const waitMs = reply.fault === 'idle_cut' ? IDLE_MS : reply.delay_ms;
  if (waitMs) await sleep(waitMs, request.signal);
  if (fault === 'reset') response.destroy();
  else if (fault === 'cut')
    response.writeHead(200, { 'content-length': 1000 }).write('{"id":', () => response.destroy());
  else if (generates(fault)) send(response, { body: wholeReply(request, reply) });
  else if (fault !== 'hang') send(response, fault ? faultReply(fault) : reply);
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
    await answer(request, typeof told === 'string' ? { text: told } : told, response);
  };
  const listener = await listen(
    (incoming, response) =>
      serve(incoming, response).catch((error) =>
        response.headersSent
          ? response.destroy()
          : send(response, { status: 400, body: { error: { message: messageOf(error) } } }),
      ),
    '127.0.0.1',
    [port],
    '--port',
  );
  return { url: `${listener.url}/v1`, port: listener.port, close: listener.close };
}
