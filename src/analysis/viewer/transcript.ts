/** A stored row as what the page shows of it: conversations by seat, turns and verdicts. */

import type { Fields } from '../../contract/wire.ts';
import { parseStructure } from '../../runtime/rows/cell.ts';
import { asName, asNumber, fieldAt, objectsIn, seatOf, tracesIn } from '../fields.ts';
import type { Block, Judged, Step, Transcript } from './api.ts';
import { outputOf, promptBlocks, replyBlocks, shown } from './blocks.ts';
import { factsOf } from './facts.ts';

const FACES_BY_COLOUR: Readonly<Record<string, string>> = { W: 'U', R: 'R', G: 'F', Y: 'D', O: 'L', B: 'B' };
const OBSERVED_FACE = /^[URFDLB]: ([WRGYOB]{3}) ([WRGYOB]{3}) ([WRGYOB]{3})$/gm;

/** Why a response ended early, if it did. */
export const stopOf = (row: Fields): string | null =>
  asName(row.stop_condition ?? fieldAt(row, 'response.incomplete_details.reason')) ?? null;

const asFacelets = (value: unknown): string | null =>
  typeof value === 'string' && /^[URFDLB]{54}$/.test(value) ? value : null;

const objectIn = (text = ''): Fields => (parseStructure(text) ?? {}) as Fields;

/** A tool loop records no first state, but its prompt shows one. */
function observedCube(prompt: readonly Block[]): string | null {
  const faces = [...(prompt.at(-1)?.text ?? '').matchAll(OBSERVED_FACE)].slice(-6);
  const colours = faces.flatMap(([, ...rows]) => [...rows.join('')]);
  return asFacelets(colours.map((colour) => FACES_BY_COLOUR[colour]).join(''));
}

const stepOf = (turn: Fields): Step => ({
  action: asName(turn.action) ?? null,
  reward: asNumber(turn.reward) ?? null,
  facelets: asFacelets(fieldAt(turn, 'info.facelets')),
});

type Played = Pick<Transcript, 'turns' | 'blocks'>;

function recordedTurns(trace: Fields): Played {
  const turns = objectsIn(trace.turns);
  const groups = new Map(objectsIn(trace.groups).map((group) => [group.turn, group]));
  const turnAt = (index: number): number | undefined => {
    const turn = turns.findLastIndex(({ start }) => Number(start) <= index);
    return turn < 0 ? undefined : turn;
  };
  return {
    blocks: replyBlocks(outputOf(trace), turnAt),
    turns: turns.map((turn, at) => ({
      ...stepOf(turn),
      candidates: objectsIn(groups.get(at)?.alternatives).map((alternative, index) => ({
        ...stepOf(alternative),
        score: asNumber(alternative.score) ?? null,
        chosen: groups.get(at)?.chosen === index,
        blocks: replyBlocks(objectsIn(alternative.output)),
      })),
    })),
  };
}

/** In a plain tool loop, each result that holds a cube ends a turn. */
function toolTurns(trace: Fields): Played {
  const turns: Transcript['turns'][number][] = [];
  const calls: Block[] = [];
  const plain = replyBlocks(outputOf(trace));
  const blocks = plain.map((block) => {
    const turn = turns.length;
    if (block.kind === 'call') calls.push(block);
    if (block.kind === 'result') {
      const action = asName(objectIn(calls.shift()?.text).move) ?? null;
      const facelets = asFacelets(objectIn(block.text).facelets);
      if (facelets) turns.push({ action, reward: null, facelets, candidates: [] });
    }
    return { ...block, turn };
  });
  if (turns.length === 0) return { turns, blocks: plain };
  return { turns, blocks: blocks.map((block) => ({ ...block, turn: Math.min(block.turn, turns.length - 1) })) };
}

/** One for each trace. Those of a failed rollout have no reward, whatever the row says. */
export function transcriptsOf(row: Fields, failed: boolean): Transcript[] {
  const { responses_create_params, response, messages, prompt, question } = row;
  const seats = tracesIn(row);
  const traces = seats.length > 0 ? seats : [objectsIn(row.traces)[0] ?? {}];
  return traces.map((own) => {
    const trace = traces.length > 1 ? own : { responses_create_params, response, messages, prompt, question, ...own };
    const given = promptBlocks(trace);
    const { turns, blocks } = objectsIn(own.turns).length > 0 ? recordedTurns(trace) : toolTurns(trace);
    return {
      seat: seatOf(own),
      conversation: asName(fieldAt(own, 'info.conversation')) ?? null,
      trainable: fieldAt(own, 'agent.trainable') !== false,
      reward: failed ? null : (asNumber(own.reward) ?? null),
      // A trace that only went down with its episode holds a copy of another's error.
      errors: objectsIn(own.errors)
        .filter(({ type }) => type !== 'EpisodeFailed')
        .map(({ message }) => shown(message)),
      stop: stopOf(trace),
      blocks: [...given, ...blocks],
      initial: asFacelets(fieldAt(own, 'info.initial.facelets')) ?? observedCube(given),
      turns,
      facts: traces.length > 1 && seatOf(own) !== 'policy' ? factsOf(own.result) : [],
    };
  });
}

const joined = (blocks: readonly Block[]): string => blocks.map(({ text }) => text).join('\n\n');

/** The rubric's items, then any other calls of a judge. */
export function judgedIn(row: Fields): Judged[] {
  const items = objectsIn(row.rubric_evaluations).map(
    (own, item): Judged => ({
      item,
      question: shown(own.question ?? own.criteria),
      wanted: asName(own.pass_criteria) ?? null,
      verdict: asName(own.verdict) ?? null,
      score: asNumber(own.score) ?? null,
      weight: asNumber(own.weight) ?? null,
      reasoning: shown(own.judge_response),
      prompt: shown(own.judge_prompt) || null,
      votes: objectsIn(own.votes).map((vote) => ({
        judge: shown(vote.judge),
        verdict: asName(vote.verdict) ?? null,
        reasoning: shown(vote.judge_response),
      })),
    }),
  );
  const calls = objectsIn(row.judge_evaluations).map(
    (own, at): Judged => ({
      ...{ item: null, wanted: null, score: null, weight: null, votes: [] },
      question: `Call ${at + 1} of the judge`,
      verdict: asName(own.verdict_label) ?? null,
      reasoning: joined(replyBlocks(outputOf(own))),
      prompt: joined(promptBlocks(own)) || null,
    }),
  );
  return [...items, ...calls];
}
