/** Notices a run whose zeros say more of the prompt or the settings than of the model. */
import { isObject } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';

/** A model that is asked for the wrong format still hits on the right one now and then. */
const NOTICED_SHARE = 0.9;
const CUT_OFF = 'the token limit cut the replies off; raise max_output_tokens';
const EMPTY = 'the replies are empty, or all thinking';
const WRONG_FORMAT = 'the prompt does not ask for the format that the verifier reads';

/** The likely cause if a verdict's fields show that the verifier found no answer; else undefined. */
function causeIn({
  reward,
  extracted_answer,
  generated_response,
  reason,
  error_type,
  response,
}: Fields): string | undefined {
  const isEmpty = generated_response === '' || reason === 'empty_final_answer' || error_type === 'empty_response';
  const isUnread = extracted_answer === null || error_type === 'parse_error' || error_type === 'missing_tool_call';
  if (Number(reward) > 0 || !(isEmpty || isUnread)) return undefined;
  if (isObject(response) && response.incomplete_details) return CUT_OFF;
  if (isEmpty || reason === 'no answer: the reply is empty') return EMPTY;
  const detail = /^no answer: (.{1,150})$/.exec(String(reason))?.[1] ?? error_type;
  return typeof detail === 'string' ? `${WRONG_FORMAT} (${detail})` : WRONG_FORMAT;
}

/** Counts the scored rollouts that had no answer, by their likely cause. */
export class Unanswered {
  readonly #causes = new Map<string, number>();

  add(row: Fields): void {
    const cause = causeIn(row);
    if (cause) this.#causes.set(cause, (this.#causes.get(cause) ?? 0) + 1);
  }

  notice(rollouts: number): string | null {
    const [commonest] = [...this.#causes].sort((a, b) => b[1] - a[1]);
    const total = [...this.#causes.values()].reduce((sum, times) => sum + times, 0);
    if (!commonest || total < NOTICED_SHARE * rollouts) return null;
    const which = total === rollouts ? 'No reply had an answer' : `${total} of ${rollouts} replies had no answer`;
    return `${which} to extract. Likely cause: ${commonest[0]}`;
  }
}
