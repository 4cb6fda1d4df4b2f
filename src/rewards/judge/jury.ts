import type { SetupContext } from '../../contract/define.ts';
import type { Call, ModelLink } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { askJudge, type JudgeOptions } from './ask.ts';
import type { JudgeKeys } from './keys.ts';
import { askPanel, type PanelJudgement } from './panel.ts';
import type { Question } from './question.ts';

export interface Ruling extends Omit<PanelJudgement, 'votes' | 'disagreement'> {
  /** The prompt, in parts. */
  readonly prompt: readonly string[];
  /** Only where several votes were cast. */
  readonly votes?: PanelJudgement['votes'];
  readonly disagreement?: number;
}

type Values = Readonly<Record<string, string>>;

const NO_VERDICT = -1;

/** Holds a question back until the judges have room for it. */
export interface Gate {
  pass<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T>;
}

/**
 * A server's judges, as its `JudgeKeys` describe them: one or a panel, with their retries, cache and limit. A ruling's
 * label is undefined only where the config allows a tie or no verdict. Otherwise either throws `judge_failed`.
 */
export class Jury {
  readonly #config: JudgeKeys;
  readonly #voters: readonly Pick<JudgeOptions, 'model' | 'vote'>[];
  readonly #judges = new WeakMap<Question, readonly JudgeOptions[]>();

  constructor(
    { config, link, log }: SetupContext<JudgeKeys>,
    private readonly gate?: Gate,
  ) {
    const { judge_panel, judge_model_server, judge_votes, judge_responses_create_params } = config;
    const models: ModelLink[] = (judge_panel ?? (judge_model_server ? [judge_model_server] : [])).map((ref) =>
      link(ref),
    );
    this.#config = config;
    this.#voters = models.flatMap((model) => Array.from({ length: judge_votes }, (_, vote) => ({ model, vote })));
    if (judge_votes > 1 && judge_responses_create_params.temperature === 0) {
      log.warnOnce('judge_votes asks a judge again at temperature 0, so its votes will seldom differ');
    }
    if (this.#voters.length % 2 === 0 && config.on_tie === 'fail') {
      log.warnOnce(
        `${this.#voters.length} votes can tie, which fails the rollout; cast an odd number, or set on_tie: zero`,
      );
    }
  }

  /** Asks about the answer among these values. */
  ask(question: Question, values: Values, call: Call): Promise<Ruling> {
    const { answer, labels, template } = question;
    return this.put(question, template.parts({ ...values, [answer]: labels.neutralise(values[answer] ?? '') }), call);
  }

  /** As `ask`, with the answer and the value of `other` in each other's places, since a judge may favour a place. */
  askSwapped(question: Question, values: Values, other: string, call: Call): Promise<Ruling> {
    const { answer, labels, template } = question;
    const swapped = { [answer]: values[other] ?? '', [other]: labels.neutralise(values[answer] ?? '') };
    return this.put(question, template.parts({ ...values, ...swapped }), call);
  }

  /** Sends a prompt that is already filled in. */
  async put(question: Question, prompt: readonly string[], call: Call): Promise<Ruling> {
    const judges = this.#judgesFor(question);
    const work = (): Promise<Omit<Ruling, 'prompt'>> =>
      judges.length > 1
        ? askPanel({ judges, allowTie: this.#config.on_tie === 'zero' }, prompt, call)
        : askJudge(judges[0] as JudgeOptions, prompt, call);
    const { label, text, request, response, votes, disagreement } = await (this.gate?.pass(call.signal, work) ??
      work());
    return { label: label === NO_VERDICT ? undefined : label, text, request, response, prompt, votes, disagreement };
  }

  #judgesFor(question: Question): readonly JudgeOptions[] {
    const known = this.#judges.get(question);
    if (known) return known;
    const { labels, system, yesOrNo, fallback = NO_VERDICT } = question;
    const config = this.#config;
    const shared = {
      labels,
      yesOrNo,
      params: config.judge_responses_create_params,
      system: system === undefined ? config.judge_system_message : system,
      retries: config.verdict_retries,
      rule: config.verdict_rule,
      fallback: config.on_no_verdict === 'fail' ? undefined : fallback,
    };
    const judges = this.#voters.map((voter) => ({ ...shared, ...voter }));
    this.#judges.set(question, judges);
    return judges;
  }
}

/** A ruling as NeMo Gym's servers record one. `names` are the labels as they are to be shown. */
export function evaluationOf(ruling: Ruling, names: readonly string[] | ((label: number) => string)): Fields {
  const nameOf = (label = NO_VERDICT): string | null =>
    label < 0 ? null : typeof names === 'function' ? names(label) : (names[label] ?? null);
  const { request, response, label } = ruling;
  return { responses_create_params: request, response, verdict_label: nameOf(label), ...ballotOf(ruling, nameOf) };
}

/** The votes of a ruling, as a rubric's item records them. Nothing where there was one vote. */
export function ballotOf({ votes, disagreement }: Ruling, nameOf: (label: number) => string | null): Fields {
  if (!votes) return {};
  const cast = votes.map(({ judge, vote, label, text }) => ({
    judge,
    vote,
    verdict: label < 0 ? null : nameOf(label),
    judge_response: text,
  }));
  return { votes: cast, disagreement };
}
