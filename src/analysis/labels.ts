/** What a verdict should have been: the file that the viewer appends to, and that `ng calibrate` reads. */
import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { UsageError } from '../contract/failure.ts';
import { isObject, stringifyJson } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';
import { readRecords } from '../runs/datasets/read.ts';
import { nearest } from '../support/nearest.ts';
import { answerIn, asName, asNumber, hashOf, idOf, inputIn, objectsIn, plainName, tracesIn } from './fields.ts';
import type { Rollout } from './run.ts';

export type YesOrNo = 'YES' | 'NO';

/** What was labelled. If the run is made again and these change, the label no longer counts. */
export interface Hashes {
  /** Of the last message. */
  readonly answer_hash: string;
  /** Of the prompt, and of every message, tool call and result, in every seat. */
  readonly rollout_hash: string;
}

export interface Label extends Partial<Hashes> {
  /** The rollout's `Rollout.task`. A label may give the task's `id` instead. */
  readonly _ng_task_index?: number | string;
  readonly id?: string;
  readonly _ng_rollout_index: number;
  /** The rubric item's place, from 0. Null for the rollout as a whole. */
  readonly item: number | null;
  /** The right answer to the item's question, or whether the rollout should pass. Null withdraws an earlier label. */
  readonly label: YesOrNo | null;
  readonly question?: string;
  /** Which of several identical rollouts it is on, from 0, as when a run is joined to itself judged again. */
  readonly copy?: number;
}

const WORDS: Readonly<Record<string, YesOrNo>> = {
  ...Object.fromEntries(['yes', 'y', 'true', '1', '1.0', 'pass'].map((word) => [word, 'YES'] as const)),
  ...Object.fromEntries(['no', 'n', 'false', '0', '0.0', 'fail'].map((word) => [word, 'NO'] as const)),
};

/** The keys of an item that hold what was said, as against its ids, tokens and times. */
const SAID = [
  'role',
  'name',
  'content',
  'text',
  'refusal',
  'image_url',
  'url',
  'tool_calls',
  'function',
  'arguments',
  'output',
];

function saidIn(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => !isObject(item) || item.type !== 'reasoning').map(saidIn);
  if (!isObject(value)) return value;
  return SAID.flatMap((key) => (key === 'arguments' ? value[key] : saidIn(value[key])) ?? []);
}

export const hashesOf = (row: Fields): Hashes => ({
  answer_hash: hashOf(answerIn(row) ?? ''),
  rollout_hash: hashOf([row, ...tracesIn(row)].map((trace) => saidIn([inputIn(trace) ?? '', trace.response ?? '']))),
});

/** A hash that either lacks is no difference. */
const hashesAgree = (a: Partial<Hashes>, b: Partial<Hashes>): boolean =>
  (['answer_hash', 'rollout_hash'] as const).every((name) => !a[name] || !b[name] || a[name] === b[name]);

/** The one that a label is on, of the rollouts with its task and rollout index, in the file's order. */
export const labelled = <T extends Hashes>(label: Label, rollouts: readonly T[]): T | undefined =>
  rollouts.filter((rollout) => hashesAgree(label, rollout))[label.copy ?? 0];

/** Undefined for a verdict that is no yes or no, such as a grade. */
export function isYes(verdict: unknown): boolean | undefined {
  const word = /^\W*(?:(yes|pass)|no|fail)\W*$/i.exec(String(verdict));
  return word ? word[1] !== undefined : undefined;
}

/** A label for one of a rollout's rubric items, or with a null `item` for all of it. */
export function labelFor(
  { row, task, repeat }: Pick<Rollout, 'row' | 'task' | 'repeat'>,
  item: number | null,
  label: Label['label'],
): Label {
  const question = item === null ? undefined : asName(objectsIn(row.rubric_evaluations)[item]?.question);
  const _ng_task_index = asNumber(task) ?? task;
  return { _ng_task_index, _ng_rollout_index: repeat, item, label, question, ...hashesOf(row) };
}

/** Adds a label in one write, on a line of its own even if a crash tore the last. */
export function appendLabel(path: string, label: Label): void {
  const torn = existsSync(path) && /[^\n]$/.test(readFileSync(path, 'latin1').slice(-1));
  appendFileSync(path, `${torn ? '\n' : ''}${stringifyJson({ ...label, labelled_at: new Date().toISOString() })}\n`);
}

/** The label in a row, or what is wrong with it. */
function labelIn(given: Fields): Label | string {
  const row = Object.fromEntries(Object.entries(given).map(([key, value]) => [plainName(key), value]));
  // These have defaults, so a typo in one would silently move the label.
  for (const key of ['rollout_index', 'item'].filter((name) => !(name in row || `_ng_${name}` in row))) {
    const typo = nearest(key, Object.keys(row)) ?? Object.keys(row).find((name) => name.includes(key.slice(0, 7)));
    if (typo) return `"${typo}" is not a known field; did you mean "${key}"?`;
  }
  const index = asName(row._ng_task_index ?? row.task_index)?.trim();
  const id = idOf(row)?.trim();
  if (index === undefined && id === undefined) return 'it names no task; add "_ng_task_index" or "id"';
  if (!('label' in row)) return 'it has no "label"; add YES or NO';
  const word = asName(row.label)?.trim().toLowerCase();
  const label = word ? Object.entries(WORDS).find(([known]) => known === word)?.[1] : null;
  if (label === undefined) return `its label is ${stringifyJson(row.label)}; write YES or NO`;
  const places = [row._ng_rollout_index ?? row.rollout_index, row.item].map(asName);
  const wrong = places.find((text) => text !== undefined && !/^\s*\d+(?:\.0+)?\s*$/.test(text));
  if (wrong) return `"${wrong}" is no rollout index or item; count them in whole numbers from 0`;
  return {
    ...(index === undefined ? { id } : { _ng_task_index: asNumber(index) ?? index }),
    _ng_rollout_index: asNumber(places[0]) ?? 0,
    item: asNumber(places[1]) ?? null,
    label,
    question: asName(row.question),
    answer_hash: asName(row.answer_hash),
    rollout_hash: asName(row.rollout_hash),
    copy: asNumber(row.copy),
  };
}

/**
 * The labels that stand in a file: the last for each verdict of each rollout, unless it withdraws the others. A missing file has
 * none. A torn line is noted; a row that is no label throws `UsageError`.
 */
export async function readLabels(path: string, notices: Set<string> = new Set()): Promise<Label[]> {
  if (!statSync(path, { throwIfNoEntry: false })?.size) return [];
  const standing = new Map<string, Label[]>();
  const problems: string[] = [];
  for await (const entry of readRecords(path)) {
    if ('problem' in entry) {
      notices.add(`${entry.place} is left out: ${entry.problem}`);
      continue;
    }
    const own = labelIn(entry.record);
    if (typeof own === 'string') {
      problems.push(`${entry.place}: ${own}`);
      continue;
    }
    const key = stringifyJson([
      own._ng_task_index,
      own.id,
      own._ng_rollout_index,
      own.item ?? own.question,
      own.copy ?? 0,
    ]);
    standing.set(key, [...(standing.get(key) ?? []).filter((earlier) => !hashesAgree(earlier, own)), own]);
  }
  if (problems.length > 0) throw new UsageError(problems.slice(0, 20));
  return [...standing.values()].flat().filter(({ label }) => label !== null);
}
