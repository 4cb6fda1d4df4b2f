/** The two APIs that an endpoint may speak, and how to tell from its replies which it does. */
import type { Fields } from '../contract/wire.ts';
import { chatFault } from './dialects/chat/reply.ts';
import { ChatAssembler } from './dialects/chat/stream.ts';
import type { Assembler } from './dialects/events.ts';
import { responsesFault } from './dialects/responses/reply.ts';
import { ResponseAssembler } from './dialects/responses/stream.ts';
import type { FinishReasons } from './endings.ts';
import { type Fault, NO_ROUTE } from './faults.ts';

export type Api = 'responses' | 'chat';

interface Dialect {
  readonly route: string;
  /** What keeps a 200 from being an answer, if anything. */
  fault(body: Fields, words?: FinishReasons | null): Fault | undefined;
  assembler(): Assembler;
  /** What makes its streams carry token counts. */
  readonly streamOptions?: Fields;
}

/** From an endpoint that answers every path alike. */
const OTHER_SHAPE: Fault = { kind: NO_ROUTE, status: 404, message: "answered in the other API's shape" };

export const DIALECTS: Readonly<Record<Api, Dialect>> = {
  responses: {
    route: 'responses',
    fault: (body, words) => (body.choices && !body.output ? OTHER_SHAPE : responsesFault(body, words)),
    assembler: () => new ResponseAssembler(),
  },
  chat: {
    route: 'chat/completions',
    fault: (body, words) => (body.output && !body.choices ? OTHER_SHAPE : chatFault(body, words)),
    assembler: () => new ChatAssembler(),
    streamOptions: { include_usage: true },
  },
};

/** A refusal that may only mean that the endpoint lacks this API: any 404, or a demand for Chat's `messages`. */
export function hintsAtOtherApi(api: Api, { kind, status, message }: Fault): boolean {
  const wantsMessages = api === 'responses' && (status === 400 || status === 422) && /\bmessages\b/.test(message);
  return kind === 'provider_refused' && (status === 404 || wantsMessages);
}
