/** Tells from an endpoint's replies which API it speaks. */
import type { Fields } from '../contract/wire.ts';
import { chatFlaw } from './dialects/over-chat.ts';
import { responsesFlaw } from './dialects/responses.ts';
import { type Fault, malformed, NO_ROUTE } from './faults.ts';

export type Api = 'responses' | 'chat';

/** From an endpoint that answers every path alike. */
const OTHER_SHAPE: Fault = { kind: NO_ROUTE, status: 404, message: "answered in the other API's shape" };

const faultOf = (flaw: string | undefined): Fault | undefined => (flaw ? malformed(flaw) : undefined);

/** What makes a 200 on each API unusable, if anything. */
export const flawIn: Readonly<Record<Api, (body: Fields) => Fault | undefined>> = {
  responses: (body) => (body.choices && !body.output ? OTHER_SHAPE : faultOf(responsesFlaw(body))),
  chat: (body) => (body.output && !body.choices ? OTHER_SHAPE : faultOf(chatFlaw(body))),
};

/** A refusal that may only mean that the endpoint lacks this API: any 404, or a demand for Chat's `messages`. */
export function hintsAtOtherApi(api: Api, { kind, status, message }: Fault): boolean {
  const wantsMessages = api === 'responses' && (status === 400 || status === 422) && /\bmessages\b/.test(message);
  return kind === 'provider_refused' && (status === 404 || wantsMessages);
}
