/** JSON Schemas of the wire types. They check what the runtime relies on, and let the rest through. */

const orNull = (type: string, rest: object = {}): object => ({ type: [type, 'null'], ...rest });
const objects = { type: 'array', items: { type: 'object' } };

const part = { type: 'object', properties: { text: orNull('string'), refusal: orNull('string') } };

const message = {
  required: ['role', 'content'],
  properties: {
    role: { enum: ['user', 'assistant', 'system', 'developer'] },
    content: { type: ['string', 'array'], items: part },
  },
};

const item = {
  type: 'object',
  if: { required: ['type'], properties: { type: { not: { const: 'message' } } } },
  else: message,
};

const PASSED_ON = [
  ...['background', 'context_management', 'conversation', 'include', 'max_tool_calls', 'model', 'moderation'],
  ...['parallel_tool_calls', 'previous_response_id', 'prompt', 'prompt_cache_key', 'prompt_cache_retention'],
  ...['reasoning', 'safety_identifier', 'service_tier', 'store', 'stream', 'stream_options', 'text', 'tool_choice'],
  ...['top_logprobs', 'truncation', 'user'],
];

/** A Responses request. An unknown key is refused, as upstream does: it is most likely a typo. */
export const RESPONSE_PARAMS_SCHEMA = {
  type: 'object',
  required: ['input'],
  additionalProperties: false,
  properties: {
    input: { type: ['string', 'array'], items: item },
    instructions: orNull('string'),
    max_output_tokens: orNull('integer', { minimum: 1 }),
    temperature: orNull('number', { minimum: 0 }),
    top_p: orNull('number', { minimum: 0, maximum: 1 }),
    metadata: orNull('object'),
    tools: orNull('array', {
      items: {
        type: 'object',
        required: ['type'],
        if: { properties: { type: { not: { const: 'function' } } } },
        else: { required: ['name'] },
      },
    }),
    ...Object.fromEntries(PASSED_ON.map((key) => [key, {}])),
  },
};

/** OpenAI adds request fields faster than any list is kept, so a model server passes on those that it does not know. */
export const OPEN_PARAMS_SCHEMA = { ...RESPONSE_PARAMS_SCHEMA, additionalProperties: true };

export const ROW_SCHEMA = {
  type: 'object',
  required: ['responses_create_params'],
  properties: { responses_create_params: RESPONSE_PARAMS_SCHEMA },
};

export const RESPONSE_SCHEMA = {
  type: 'object',
  required: ['output'],
  properties: { output: { type: 'array', items: item } },
};

export const VERIFY_SCHEMA = { type: 'object', required: ['response'], properties: { response: RESPONSE_SCHEMA } };

const chatMessage = {
  type: 'object',
  required: ['role'],
  properties: {
    content: { type: ['string', 'array', 'null'], items: part },
    tool_calls: { ...objects, type: ['array', 'null'] },
  },
};

export const CHAT_PARAMS_SCHEMA = {
  type: 'object',
  required: ['messages'],
  properties: {
    messages: { type: 'array', items: chatMessage },
    n: orNull('integer', { minimum: 1, maximum: 128 }),
  },
};

export const AGGREGATE_SCHEMA = {
  type: 'object',
  required: ['verify_responses'],
  properties: { verify_responses: objects },
};
