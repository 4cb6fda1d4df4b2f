import { Failure } from '../../contract/failure.ts';
import { answerOf, isTruncated, lastMessage } from '../../contract/items.ts';
import type { Call, ModelLink } from '../../contract/links.ts';
import type { Fields, Item, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { withJoined } from '../../support/joined.ts';
import type { VerdictFormat, VerdictRule } from './labels.ts';

export interface JudgeOptions {
  readonly model: ModelLink;
  readonly labels: VerdictFormat;
  /** Request fields such as the temperature. Any `input` is replaced. */
  readonly params?: Fields | null;
  readonly system?: string | null;
  /** Further tries when a reply has no verdict. */
  readonly retries: number;
  /** By default `given`, under which a further try reminds the judge of the format. */
  readonly rule?: VerdictRule;
  /** The first label means yes and the second no, so a bare yes or no on the last line counts too. */
  readonly yesOrNo?: boolean;
  /** The label's index to assume when there is no verdict, instead of failing. */
  readonly fallback?: number;
  /** Which of this judge's votes it is, from 0. The cache keeps each apart. */
  readonly vote?: number;
}

export interface Judgement {
  /** The index of the label that the judge gave. */
  readonly label: number;
  /** The judge's reply without its thinking. */
  readonly text: string;
  readonly request: ResponseParams;
  readonly response: ModelResponse;
}

/** One user message, whole or in parts; or a request, which is laid over the judge's fields and never added to. */
export type JudgePrompt = string | readonly string[] | ResponseParams;
type Prompt = Exclude<JudgePrompt, string>;

const IMAGES_HEADING = { type: 'input_text', text: 'The task came with these images:' };

function requestOf({ params, system }: JudgeOptions, prompt: Prompt, { images }: Call): ResponseParams {
  const set = Object.fromEntries(Object.entries(params ?? {}).filter(([, value]) => value !== null));
  if ('input' in prompt) return { ...set, ...prompt };
  const user: Item = images
    ? { role: 'user', content: [IMAGES_HEADING, ...images, { type: 'input_text', text: prompt.join('') }] }
    : withJoined({ role: 'user' as const }, 'content', prompt);
  return { ...set, input: system ? [{ role: 'system', content: system }, user] : [user] };
}

const wantedOf = ({ wanted, all }: VerdictFormat): string => wanted ?? all.join(' or ');

/** It follows the prompt, so that the endpoint's prefix cache serves the rest. */
const reminderOf = (labels: VerdictFormat): string =>
  `\n\nReminder of the format: be brief, and end with a line that holds only your verdict, ${wantedOf(labels)}.`;

function isRefusal(response: ModelResponse): boolean {
  const content = lastMessage(response)?.content;
  const refuses = typeof content === 'object' && content.some(({ type }) => type === 'refusal');
  return refuses || response.incomplete_details?.reason === 'content_filter';
}

/**
 * Asks a judge for a verdict. Whatever keeps it from giving one throws `judge_failed`: it is never a score.
 * @example const { label } = await askJudge({ model, labels: new Labels(['[[YES]]', '[[NO]]']), retries: 2 }, prompt, call);
 */
export function askJudge(judge: JudgeOptions, prompt: JudgePrompt, call: Call): Promise<Judgement> {
  const { model, labels } = judge;
  const parts = typeof prompt === 'string' ? [prompt] : prompt;
  if (!model.verdicts) return ask(judge, parts, call);
  const request = requestOf(judge, parts, call);
  return model.verdicts.through(
    [request, labels.all, judge.vote ?? 0],
    (response) => judgementIn(response, judge, request),
    () => ask(judge, parts, call),
  );
}

function judgementIn(response: ModelResponse, judge: JudgeOptions, request: ResponseParams): Judgement | undefined {
  const text = answerOf(response);
  const label = isTruncated(response) ? undefined : judge.labels.read(text, judge.yesOrNo, judge.rule);
  return label === undefined ? undefined : { label, text, request, response };
}

async function ask(judge: JudgeOptions, prompt: Prompt, call: Call): Promise<Judgement> {
  const { model, labels, retries, fallback } = judge;
  for (let tries = 1; ; tries++) {
    const reminds = tries > 1 && judge.rule !== 'last_label' && !('input' in prompt);
    const request = requestOf(judge, reminds ? [...prompt, reminderOf(labels)] : prompt, call);
    let response: ModelResponse;
    try {
      response = await model.respond(request, { ...call, labels: labels.all });
    } catch (error) {
      const failure = Failure.from(error, 'judge_failed');
      throw call.signal.aborted
        ? failure
        : failure.with({ kind: 'judge_failed', message: `the judge ${failure.message}` });
    }
    if (isRefusal(response))
      throw new Failure('judge_failed', `the judge ${model.name} refused: ${answerOf(response).slice(0, 200)}`);
    const judgement = judgementIn(response, judge, request);
    if (judgement) return judgement;
    if (tries <= retries) continue;
    const text = answerOf(response);
    if (fallback !== undefined) return { label: fallback, text, request, response };
    const why = isTruncated(response)
      ? "the token limit cut its reply off; raise the judge's max_output_tokens"
      : `it must end with ${wantedOf(labels)} on a line of its own, and ended with ${JSON.stringify(text.slice(-120))}`;
    throw new Failure(
      'judge_failed',
      `the judge ${model.name} gave no verdict in ${tries} ${tries > 1 ? 'tries' : 'try'}: ${why}`,
    );
  }
}
