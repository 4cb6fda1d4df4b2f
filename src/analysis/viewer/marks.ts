/** The labels beside a run, each on the rollout that `ng calibrate` would count it for. */

import { messageOf } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { groupBy } from '../../rewards/metrics/statistics.ts';
import { asName, objectsIn } from '../fields.ts';
import { filesBeside } from '../files.ts';
import { appendLabel, type Hashes, hashesOf, isYes, type Label, labelFor, labelled, readLabels } from '../labels.ts';
import { readRow } from '../run.ts';
import type { Mark, RolloutView } from './api.ts';
import type { Contents, Entry } from './contents.ts';
import { Refusal } from './refusal.ts';

export interface Marks {
  readonly on: ReadonlyMap<Entry, { readonly labels: RolloutView['labels']; readonly mark: Mark }>;
  readonly notices: readonly string[];
}

/** All that a label is held against. */
interface Subject extends Hashes {
  readonly entry: Entry;
  readonly items: readonly { readonly question: string | undefined; readonly yes: boolean | undefined }[];
}

const subjects = new WeakMap<Entry, Subject>();

function subjectOf(entry: Entry): Subject {
  const known = subjects.get(entry);
  if (known) return known;
  const row = readRow(entry);
  const items = objectsIn(row.rubric_evaluations).map(({ question, criteria, verdict }) => ({
    question: asName(question ?? criteria),
    yes: isYes(verdict),
  }));
  const subject = { ...hashesOf(row), entry, items };
  subjects.set(entry, subject);
  return subject;
}

function placeAll(labels: readonly Label[], contents: Contents): Map<Subject, Record<string, 'YES' | 'NO'>> {
  const placed = new Map<Subject, Record<string, 'YES' | 'NO'>>();
  const named = new Set(labels.map(({ _ng_task_index, id }) => String(_ng_task_index ?? id)));
  const entries = contents.entries.filter(
    ({ task, id = '', failure }) => !failure && (named.has(task) || named.has(id)),
  );
  const byIndex = groupBy(entries, ({ task, repeat }) => `${task}:${repeat}`);
  const byId = groupBy(entries, ({ id, repeat }) => `${id}:${repeat}`);
  for (const label of labels) {
    const { _ng_task_index: index, id, _ng_rollout_index: repeat, item, question } = label;
    const own = index === undefined ? byId.get(`${id}:${repeat}`) : byIndex.get(`${index}:${repeat}`);
    const subject = labelled(label, (own ?? []).map(subjectOf));
    if (!subject || !label.label) continue;
    const place = item ?? (question ? subject.items.findIndex((each) => each.question === question) : 'all');
    if (place !== 'all' && !(subject.items[place] && (!question || subject.items[place].question === question)))
      continue;
    placed.set(subject, { ...placed.get(subject), [place]: label.label });
  }
  return placed;
}

function markOf({ entry, items }: Subject, labels: RolloutView['labels']): Mark {
  const marks = Object.entries(labels).map(([place, label]): Mark => {
    const yes = place === 'all' ? Number(entry.reward) >= 1 : items[Number(place)]?.yes;
    return yes === undefined ? 'answered' : yes === (label === 'YES') ? 'right' : 'wrong';
  });
  return marks.includes('wrong') ? 'wrong' : marks.includes('right') ? 'right' : 'answered';
}

export async function marksOf(path: string, contents: Contents): Promise<Marks> {
  const notices = new Set<string>();
  const all = await readLabels(filesBeside(path).labels, notices).catch((error) => {
    notices.add(`the labels are not shown: ${messageOf(error)}`);
    return [];
  });
  const placed = all.length > 0 ? [...placeAll(all, contents)] : [];
  const on = new Map(placed.map(([subject, labels]) => [subject.entry, { labels, mark: markOf(subject, labels) }]));
  return { on, notices: [...notices] };
}

/** Appends the label that a request's body gives to the file beside the run. */
export function saveLabel(path: string, contents: Contents, entry: Entry, body: unknown): void {
  const { item, label, answer_hash, rollout_hash } = isObject(body) ? body : ({} as Fields);
  const row = readRow(entry);
  if (entry.failure) throw new Refusal(400, 'a failed rollout has no verdict to label');
  if (label !== 'YES' && label !== 'NO' && label !== null) throw new Refusal(400, 'label must be YES, NO or null');
  if (item !== null && (typeof item !== 'number' || !objectsIn(row.rubric_evaluations)[item])) {
    throw new Refusal(400, "item must be the place of one of the rollout's rubric items, or null");
  }
  const own = hashesOf(row);
  if (answer_hash !== own.answer_hash || (rollout_hash ?? own.rollout_hash) !== own.rollout_hash)
    throw new Refusal(409, 'this rollout has changed; load the page again');
  const { task, repeat } = entry;
  const twins = contents.entries
    .filter((other) => other.task === task && other.repeat === repeat && other.copy < entry.copy && !other.failure)
    .filter((other) => subjectOf(other).rollout_hash === own.rollout_hash);
  try {
    appendLabel(filesBeside(path).labels, {
      ...labelFor({ row, task, repeat }, item, label),
      copy: twins.length || undefined,
    });
  } catch (error) {
    throw new Refusal(500, `the label was not saved: ${messageOf(error)}; copy the run to a folder that you may write`);
  }
}
