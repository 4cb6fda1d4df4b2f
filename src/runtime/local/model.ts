import type { ModelDefinition } from '../../contract/define.ts';
import { Failure } from '../../contract/failure.ts';
import type { Call, ModelLink } from '../../contract/links.ts';
import type { ChatCompletion, ChatParams, ModelResponse, ResponseParams, Usage } from '../../contract/wire.ts';
import { toChatCompletion } from '../../models/dialects/chat/reply.ts';
import { toResponseParams } from '../../models/dialects/chat/request.ts';
import { warnerOf } from '../../models/dialects/fields.ts';
import { demandAnswer } from '../../models/endings.ts';
import { Instance } from '../context.ts';
import { chargeUsage, oneCall } from '../usage.ts';

export class LocalModel extends Instance<ModelDefinition> implements ModelLink {
  readonly impl: string = this.node.impl;

  async respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    try {
      if (!this.started) await this.start();
      const response = await this.definition.respond(params, this.context(call));
      this.#count(call, response.usage);
      demandAnswer(this.name, response);
      return response;
    } catch (error) {
      throw Failure.from(error, 'provider_unavailable');
    }
  }

  async chat(params: ChatParams, call: Call): Promise<ChatCompletion> {
    if (!this.definition.chat) {
      const warn = warnerOf(this.wiring.log, this.name);
      return toChatCompletion(await this.respond(toResponseParams(params, warn), call), warn);
    }
    if (!this.started) await this.start();
    const completion = await this.definition.chat(params, this.context(call));
    const { prompt_tokens: input_tokens, completion_tokens: output_tokens, total_tokens } = completion.usage ?? {};
    this.#count(call, { input_tokens, output_tokens, total_tokens });
    return completion;
  }

  #count(call: Call, usage: Partial<Usage> | null | undefined): void {
    const used = oneCall(usage);
    chargeUsage(call.usage, this.name, used);
    this.wiring.observer?.tokens(this.name, used.input_tokens, used.output_tokens);
  }
}
