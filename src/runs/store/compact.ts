import { isObject } from '../../contract/json.ts';
import type { Fields, Item, ModelResponse } from '../../contract/wire.ts';
import { extendsTurn, withLazyPrompt } from '../../support/token-run.ts';

const COUNT = '_ng_prompt_token_count';

/** Where judged servers record their calls, and the field of each that repeats the conversation. */
const PROMPTS = { rubric_evaluations: 'judge_prompt', judge_evaluations: 'responses_create_params' };

/** A prompt that begins the next one with ids is only counted. So the last turn alone has them, unless a prefix broke. */
function withCountedPrompts(output: readonly Item[]): Item[] {
  let later: readonly number[] = [];
  const counted = output.toReversed().map((item) => {
    const { prompt_token_ids: prompt, ...rest } = item;
    if (!Array.isArray(prompt)) return item;
    if (later.length > 0 && extendsTurn(later, prompt, [])) return { ...rest, [COUNT]: prompt.length } as Item;
    later = prompt;
    return item;
  });
  return counted.reverse();
}

/** A stored response with every turn's prompt ids, whether or not it was compacted. */
export function expanded(response: ModelResponse): ModelResponse {
  if (!response.output.some((item) => COUNT in item)) return response;
  let later: readonly number[] = [];
  const output = response.output.toReversed().map(({ [COUNT]: count, ...item }) => {
    later = item.prompt_token_ids ?? later;
    const whole = later;
    return typeof count === 'number' ? withLazyPrompt(item as Item, () => whole.slice(0, count)) : (item as Item);
  });
  return { ...response, output: output.reverse() };
}

function withLeanResponse({ ...fields }: Fields): Record<string, unknown> {
  const { response } = fields;
  const hasItems = isObject(response) && Array.isArray(response.output);
  return hasItems
    ? { ...fields, response: { ...response, output: withCountedPrompts(response.output as Item[]) } }
    : fields;
}

/** A rollout without what the config and the rest of the row determine: its judges' prompts, and repeated token ids. */
export function compacted(row: Fields): Fields {
  const lean = withLeanResponse(row);
  for (const [list, prompt] of Object.entries(PROMPTS)) {
    const calls = row[list];
    if (Array.isArray(calls))
      lean[list] = calls.map((call) => (isObject(call) ? { ...call, [prompt]: undefined } : call));
  }
  if (Array.isArray(row.traces)) {
    lean.traces = row.traces.map((trace) =>
      isObject(trace.result)
        ? { ...withLeanResponse(trace), result: compacted(trace.result) }
        : withLeanResponse(trace),
    );
  }
  return lean;
}
