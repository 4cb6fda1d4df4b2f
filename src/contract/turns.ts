/** Per-turn data on a trace, and the prompts that it stands for. */
import type { Trace } from './episode.ts';
import { inputItems } from './items.ts';
import type { Fields, Item, Usage } from './wire.ts';

/** What an environment made of one reply. */
export interface TurnOutcome {
  readonly reward: number;
  /** The action that the environment read in the reply, or null if it found none. */
  readonly action: unknown;
  /** The environment's account of its state after the action, such as a cube's `facelets`. */
  readonly info: Fields;
}

/** One reply of a turn-based trace. */
export interface Turn extends TurnOutcome {
  /** The reply, whole and as it was sampled, is `response.output.slice(start, end)`. */
  readonly start: number;
  readonly end: number;
  /** What later prompts showed in the reply's place, if that differs. It carries no token ids. */
  readonly history?: readonly Item[];
}

/** One of the replies that were sampled from one state. */
export interface Alternative extends TurnOutcome {
  /** The reply's items, with any token ids. */
  readonly output: readonly Item[];
  /** What to train on: `reward`, less a little if a shorter reply earned the same. */
  readonly score: number;
  /** Whether the reply was cut off. */
  readonly truncated: boolean;
  readonly usage: Usage | null;
}

/** The scored replies of one turn. Their prompt is not stored: `promptAt(trace, group.turn)` gives it. */
export interface TurnGroup {
  /** The index in the trace's `turns`. */
  readonly turn: number;
  /** The index of the alternative with which the trace went on. */
  readonly chosen: number;
  readonly alternatives: readonly Alternative[];
}

/** The first `end` items after a prompt, as later turns saw them. */
export function historyOf(output: readonly Item[], turns: readonly Turn[], end: number = output.length): Item[] {
  if (!turns.some(({ history }) => history)) return output.slice(0, end);
  const items: Item[] = [];
  let from = 0;
  for (const turn of turns) {
    if (!turn.history || turn.end > end) continue;
    items.push(...output.slice(from, turn.start), ...turn.history);
    from = turn.end;
  }
  return items.concat(output.slice(from, end));
}

/** The items that the model was sent for one of a trace's `turns`. Tools and sampling are the trace's own. */
export function promptAt({ responses_create_params, response, turns = [] }: Trace, turn: number): Item[] {
  const start = turns[turn]?.start;
  if (start === undefined) throw new RangeError(`the trace has ${turns.length} turns, and none at index ${turn}`);
  return [...inputItems(responses_create_params), ...historyOf(response?.output ?? [], turns, start)];
}

/** Each alternative's whole conversation. It ends at the reply, whose `output` is all that should be trained. */
export function alternativeItems(trace: Trace, { turn, alternatives }: TurnGroup): Item[][] {
  const prompt = promptAt(trace, turn);
  return alternatives.map(({ output }) => [...prompt, ...output]);
}
