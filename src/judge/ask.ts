import { Failure } from '../contract/failure.ts';
import { answerOf, isTruncated, lastMessage } from '../contract/items.ts';
import type { Call, ModelLink } from '../contract/links.ts';
import type { Fields, Item, ModelResponse, ResponseParams } from '../contract/wire.ts';
import { withJoined } from '../support/json-bytes.ts';
import type { Labels } from './labels.ts';

export interface JudgeOptions {
  readonly model: ModelLink;
  readonly labels: Labels;
  /** Request fields such as the temperature. Any `input` is replaced. */
  readonly params?: Fields | null;
  readonly system?: string | null;
  /** Further tries when a reply has no verdict. */
  readonly retries: number;
  /** The first label means yes and the second no, so a bare yes or no on the last line counts too. */
  readonly yesOrNo?: boolean;
  /** The label's index to assume when there is no verdict, instead of failing. */
  readonly fallback?: number;
}

export interface Judgement {
  /** The index of the label that the judge gave. */
  readonly label: number;
  /** The judge's reply without its thinking. */
  readonly text: string;
  readonly request: ResponseParams;
  readonly response: ModelResponse;
}

function isRefusal(response: ModelResponse): boolean {
  const content = lastMessage(response)?.content;
  const refuses = typeof content === 'object' && content.some(({ type }) => type === 'refusal');
  return refuses || response.incomplete_details?.reason === 'content_filter';
}

/**
 * Asks a judge for a verdict. Whatever keeps it from giving one throws `judge_failed`: it is never a score.
 * @example const { label } = await askJudge({ model, labels: new Labels(['[[YES]]', '[[NO]]']), retries: 2 }, prompt, call);
 */
export async function askJudge(
  judge: JudgeOptions,
  prompt: string | readonly string[],
  call: Call,
): Promise<Judgement> {
  const { model, labels, system, retries, fallback } = judge;
  const user: Item = withJoined({ role: 'user' as const }, 'content', typeof prompt === 'string' ? [prompt] : prompt);
  const request: ResponseParams = {
    ...judge.params,
    input: system ? [{ role: 'system', content: system }, user] : [user],
  };
  for (let tries = 1; ; tries++) {
    let response: ModelResponse;
    try {
      response = await model.respond(request, { ...call, labels: labels.all });
    } catch (error) {
      const failure = Failure.from(error, 'judge_failed');
      throw call.signal.aborted
        ? failure
        : failure.with({ kind: 'judge_failed', message: `the judge ${failure.message}` });
    }
    const text = answerOf(response);
    if (isRefusal(response))
      throw new Failure('judge_failed', `the judge ${model.name} refused: ${text.slice(0, 200)}`);
    const label = isTruncated(response) ? undefined : labels.read(text, judge.yesOrNo);
    if (label !== undefined) return { label, text, request, response };
    if (tries <= retries) continue;
    if (fallback !== undefined) return { label: fallback, text, request, response };
    const why = isTruncated(response)
      ? "the token limit cut its reply off; raise the judge's max_output_tokens"
      : `it must end with ${labels.all.join(' or ')}, and ended with ${JSON.stringify(text.slice(-120))}`;
    throw new Failure(
      'judge_failed',
      `the judge ${model.name} gave no verdict in ${tries} ${tries > 1 ? 'tries' : 'try'}: ${why}`,
    );
  }
}
