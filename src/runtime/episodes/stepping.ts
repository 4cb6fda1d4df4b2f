/** Turn-based play against any environment with a `/step` route, in the shape of NeMo Gym's gymnasium servers. */
import { type Static, Type } from 'typebox';
import { inputItems, isFunctionCall, isTruncated, lastUserText } from '../../contract/items.ts';
import { isObject, stringifyJson } from '../../contract/json.ts';
import type { Call, Session } from '../../contract/links.ts';
import { Nullable, ResourcesRef } from '../../contract/refs.ts';
import { checkVerdict } from '../../contract/rollout.ts';
import { type Conversation, Seat, type SeatHandle } from '../../contract/seats.ts';
import type { Alternative, TurnOutcome } from '../../contract/turns.ts';
import type { Fields, Item, ModelResponse, Row } from '../../contract/wire.ts';
import { shortenReply } from './history.ts';

/** The keys of a turn-based agent. Its one seat's keys stand beside its own. */
export const TurnKeys = Type.Object({
  resources_server: ResourcesRef(),
  ...((Seat() as unknown as Type.TObject).properties as Record<never, never>),
  max_steps: Type.Integer({ minimum: 1, default: 1000, description: 'Turns, if the environment does not end first' }),
  max_think_chars_history: Nullable(Type.Integer({ minimum: 0, description: 'Thinking kept of each earlier turn' })),
  verify: Type.Boolean({ default: true, description: "Score by /verify; false sums the turns' rewards" }),
});

/** How an episode is played. What is unset comes from the `agent_defaults` in the environment's reply to seeding. */
export interface TurnOptions extends Static<typeof TurnKeys> {
  /** What each reply begins with, where the model server can prefill it. */
  readonly prefill?: string;
  readonly group_size?: number | null;
  readonly tiebreak_token_factor?: number | null;
  readonly max_trajectory_tokens?: number | null;
}

interface Step extends TurnOutcome {
  readonly observation: string;
  readonly terminated: boolean;
  readonly truncated: boolean;
  readonly toolOutputs: readonly Fields[];
  readonly wholeInfo: unknown;
}

/** What the policy is shown of an observation or a tool's result, which may be any JSON. */
const shown = (value: unknown): string =>
  typeof value === 'string' ? value : value == null ? '' : stringifyJson(value);

async function step(session: Session, task: Row, response: ModelResponse, call: Call): Promise<Step> {
  const reply = await session.request('step', Object.assign({}, task, { response }), call);
  const { observation, reward, terminated, truncated, done, info } = checkVerdict('/step', reply);
  const { action = null, tool_outputs, ...rest } = isObject(info) ? info : ({} as Fields);
  return {
    reward,
    action,
    info: rest,
    wholeInfo: info ?? {},
    observation: shown(observation),
    terminated: Boolean(terminated ?? done),
    truncated: Boolean(truncated),
    toolOutputs: Array.isArray(tool_outputs) ? tool_outputs : [],
  };
}

/** Endpoints refuse a call without a result, so each gets one: the environment's own, or else the observation. */
function feedback({ output }: ModelResponse, { observation, toolOutputs }: Step): (Item | string)[] {
  const inResult = toolOutputs.length === 0;
  const results = output.filter(isFunctionCall).map(({ call_id }, index): Item => {
    const own = toolOutputs.find((each) => each.call_id === call_id)?.output;
    const text = own ?? (inResult && index === 0 ? observation : 'This call was not run.');
    return { type: 'function_call_output', call_id, output: shown(text) };
  });
  return observation && !(inResult && results.length > 0) ? [...results, observation] : results;
}

/** Among equal rewards a longer reply loses a little, but never so much that it falls to a lower reward. */
function scored(replies: readonly ModelResponse[], steps: readonly Step[], factor: number): Alternative[] {
  const lengths = replies.map(({ usage, output }) => usage?.output_tokens || JSON.stringify(output).length);
  const longest = Math.max(...lengths);
  return replies.map((reply, index) => {
    const { reward, action, info } = steps[index] as Step;
    const shortest = Math.min(...lengths.filter((_, other) => steps[other]?.reward === reward));
    const gap = Math.min(...steps.map((other) => reward - other.reward).filter((each) => each > 0));
    const score = reward - (Math.min(factor, gap / 2) * ((lengths[index] as number) - shortest)) / longest;
    const { output, usage = null } = reply;
    return { output, score, reward, action, info, truncated: isTruncated(reply), usage };
  });
}

function begin(seat: SeatHandle, { responses_create_params: params }: Row, seeded: Fields): Conversation {
  const { instructions, info } = seeded;
  const observation = shown(seeded.observation);
  const input = [...inputItems(params)];
  if (typeof instructions === 'string' && instructions) input.unshift({ role: 'system', content: instructions });
  // A row that also runs under a plain tool loop shows the first observation already.
  if (!lastUserText(params).endsWith(observation)) {
    input.push({ role: 'user', content: observation });
  }
  const conversation = seat.start({ ...params, input });
  if (isObject(info)) conversation.annotate({ initial: info });
  return conversation;
}

/**
 * Plays a seeded session to its end, scores the trace and closes the session. With `bestOf`, each turn samples a
 * group of replies, tries each on a fork, and goes on with the best.
 */
export async function playTurns(
  { seat, task, call, bestOf }: { seat: SeatHandle; task: Row; call: Call; bestOf: boolean },
  opened: Session,
  options: TurnOptions,
): Promise<void> {
  let session = opened;
  const defaults = (session.seeded.agent_defaults ?? {}) as Partial<TurnOptions>;
  const conversation = begin(seat, task, session.seeded);
  const max_trajectory_tokens = options.max_trajectory_tokens ?? defaults.max_trajectory_tokens;
  if (bestOf && max_trajectory_tokens) conversation.annotate({ max_trajectory_tokens });
  let [total, terminated, over] = [0, false, false];
  let lastInfo: unknown = {};
  while (!over) {
    if (conversation.turns >= options.max_steps) conversation.stop('max_steps');
    const replies = await conversation.sample(
      bestOf ? (options.group_size ?? defaults.group_size ?? 16) : 1,
      defaults.prefill,
    );
    if (replies.length === 0) break;
    const sessions = bestOf ? await Promise.all(replies.map(() => session.fork(call))) : [session];
    const steps = bestOf
      ? await Promise.all(replies.map((reply, at) => step(sessions[at] as Session, task, reply, call)))
      : [await step(session, task, replies[0] as ModelResponse, call)];
    const factor = options.tiebreak_token_factor ?? defaults.tiebreak_token_factor ?? 0.01;
    const alternatives = bestOf ? scored(replies, steps, factor) : undefined;
    const scores = alternatives?.map(({ score }) => score) ?? [0];
    const chosen = scores.indexOf(Math.max(...scores));
    // The chosen fork goes on, since a second step on the original could come out differently.
    if (bestOf) await Promise.all(sessions.with(chosen, session).map((each) => each.close()));
    session = sessions[chosen] as Session;

    const [reply, outcome] = [replies[chosen] as ModelResponse, steps[chosen] as Step];
    total += outcome.reward;
    terminated = outcome.terminated;
    lastInfo = outcome.wholeInfo;
    over = terminated || outcome.truncated;
    // A trace with token ids is trained on as one sequence, which a shorter history would break.
    const whole = !bestOf && reply.output.at(-1)?.generation_token_ids;
    const budget = options.max_think_chars_history ?? (whole ? undefined : defaults.max_think_chars_history);
    const history = over || typeof budget !== 'number' ? undefined : shortenReply(reply.output, budget);
    conversation.accept(reply);
    const { reward, action, info } = outcome;
    conversation.record({ reward, action, info, history }, alternatives && { chosen, alternatives });
    if (!over) conversation.add(...feedback(reply, outcome));
  }
  const summed = { reward: total, ...(session.stepsOnly && { info: lastInfo }) };
  const verdict = options.verify && !session.stepsOnly ? await session.verify(conversation.response, call) : summed;
  conversation.score({ terminated, truncated: !terminated, ...verdict });
  await session.close();
}
