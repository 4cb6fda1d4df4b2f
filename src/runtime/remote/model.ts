import { Failure } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Call, ModelLink } from '../../contract/links.ts';
import type { ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { withLatestTokenIds } from '../../models/dialects/fields.ts';
import { responsesFault } from '../../models/dialects/responses/reply.ts';
import { depthFault, malformed } from '../../models/faults.ts';
import { USAGE_HEADER } from '../http/call-headers.ts';
import { chargeUsage, oneCall } from '../usage.ts';
import type { Peer } from './peer.ts';

const ROUTE = 'v1/responses';

/** A model server in another process. That server does the retrying. */
export class RemoteModel implements ModelLink {
  readonly name: string;

  constructor(
    private readonly peer: Peer,
    readonly impl?: string,
  ) {
    this.name = peer.name;
  }

  async respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    const { input } = params;
    const sent = typeof input === 'string' ? params : { ...params, input: withLatestTokenIds(input) };
    const reply = await this.peer.send(ROUTE, sent, call);
    const body = this.peer.read(ROUTE, reply, 'provider_unavailable');
    const fault = depthFault(body) ?? (isObject(body) ? responsesFault(body) : malformed('no JSON object'));
    if (fault) throw new Failure(fault.kind, `${this.name} ${fault.message}`);
    const response = body as ModelResponse;
    const { ng_termination_reason, ng_termination_message } = response.metadata ?? {};
    if (ng_termination_reason === 'context_overflow') {
      throw new Failure('context_overflow', String(ng_termination_message), { status: 400 });
    }
    if (!reply.headers[USAGE_HEADER]) chargeUsage(call.usage, this.name, oneCall(response.usage));
    return response;
  }
}
