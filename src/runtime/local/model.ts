import type { ModelDefinition } from '../../contract/define.ts';
import { Failure } from '../../contract/failure.ts';
import type { Call, ModelLink } from '../../contract/links.ts';
import type { ChatCompletion, ChatParams, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { toChatCompletion, toResponseParams } from '../../models/dialects/over-responses.ts';
import { Instance } from '../context.ts';
import { chargeUsage } from '../usage.ts';

export class LocalModel extends Instance<ModelDefinition> implements ModelLink {
  async respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    try {
      const response = await this.definition.respond(params, this.context(call));
      this.#count(call, response.usage?.input_tokens, response.usage?.output_tokens);
      return response;
    } catch (error) {
      throw Failure.from(error, 'provider_unavailable');
    }
  }

  async chat(params: ChatParams, call: Call): Promise<ChatCompletion> {
    if (!this.definition.chat) return toChatCompletion(await this.respond(toResponseParams(params), call));
    const completion = await this.definition.chat(params, this.context(call));
    this.#count(call, completion.usage?.prompt_tokens, completion.usage?.completion_tokens);
    return completion;
  }

  #count(call: Call, input_tokens = 0, output_tokens = 0): void {
    chargeUsage(call.usage, this.name, { calls: 1, input_tokens, output_tokens });
    this.wiring.observer?.tokens(this.name, input_tokens, output_tokens);
  }
}
