import { Failure } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Call, ModelLink } from '../../contract/links.ts';
import type { ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { responsesFlaw } from '../../models/dialects/responses.ts';
import { USAGE_HEADER } from '../http/call-headers.ts';
import { chargeUsage } from '../usage.ts';
import type { Peer } from './peer.ts';

const ROUTE = 'v1/responses';

/** A model server in another process. That server does the retrying. */
export class RemoteModel implements ModelLink {
  readonly name: string;

  constructor(private readonly peer: Peer) {
    this.name = peer.name;
  }

  async respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    const reply = await this.peer.send(ROUTE, params, call);
    const body = this.peer.read(ROUTE, reply, 'provider_unavailable');
    const flaw = isObject(body) ? responsesFlaw(body) : 'no JSON object';
    if (flaw) throw new Failure('provider_unavailable', `${this.name} answered with ${flaw}`);
    const response = body as ModelResponse;
    const { ng_termination_reason, ng_termination_message } = response.metadata ?? {};
    if (ng_termination_reason === 'context_overflow') {
      throw new Failure('context_overflow', String(ng_termination_message), { status: 400 });
    }
    if (!reply.headers[USAGE_HEADER]) {
      const { input_tokens = 0, output_tokens = 0 } = response.usage ?? {};
      chargeUsage(call.usage, this.name, { calls: 1, input_tokens, output_tokens });
    }
    return response;
  }
}
