/** One rollout in full, and the labels on it. */

import { messageOf } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { asName, idOf, objectsIn } from '../fields.ts';
import { filesBeside } from '../files.ts';
import { answerHash, appendLabel, labelFor, readLabels, type YesOrNo } from '../labels.ts';
import { readRow } from '../run.ts';
import type { RolloutView } from './api.ts';
import type { Contents, Entry } from './contents.ts';
import { Refusal } from './refusal.ts';
import { listed, select } from './table.ts';
import { factsOf, judgedIn, transcriptsOf } from './transcript.ts';

const SIBLINGS_SHOWN = 64;

/** The labels that `ng calibrate` would count for this rollout. */
async function labelsOn(path: string, entry: Entry, row: Fields, notices: Set<string>): Promise<RolloutView['labels']> {
  const all = await readLabels(filesBeside(path).labels, notices).catch((error) => {
    notices.add(`the labels are not shown: ${messageOf(error)}`);
    return [];
  });
  const questions = objectsIn(row.rubric_evaluations).map(({ question, criteria }) => question ?? criteria);
  const hash = answerHash(row);
  const labels: Record<string, YesOrNo> = {};
  for (const { _ng_task_index: task, id, _ng_rollout_index: repeat, item, question, answer_hash, label } of all) {
    const sameTask = task === undefined ? id === idOf(row) : String(task) === entry.task;
    if (!label || !sameTask || repeat !== entry.repeat || (answer_hash && answer_hash !== hash)) continue;
    const place = item ?? (question ? questions.indexOf(question) : null);
    if (place === null || !question || questions[place] === question) labels[place ?? 'all'] = label;
  }
  return labels;
}

export async function rolloutView(
  path: string,
  contents: Contents,
  entry: Entry,
  query: URLSearchParams,
): Promise<RolloutView> {
  const row = readRow(entry);
  const { entries } = select(contents, query);
  const at = entries.indexOf(entry);
  const siblings = contents.entries.filter(({ task }) => task === entry.task).sort((a, b) => a.repeat - b.repeat);
  const first = Math.max(0, Math.min(siblings.indexOf(entry) - SIBLINGS_SHOWN / 2, siblings.length - SIBLINGS_SHOWN));
  const notices = new Set<string>();
  const labels = entry.failure ? {} : await labelsOn(path, entry, row, notices);
  const transcripts = transcriptsOf(row, entry.failure !== undefined);
  return {
    ...listed(entry, row),
    failure: entry.failure ? { ...entry.failure, reason: asName(row.failure_reason) ?? entry.failure.reason } : null,
    transcripts,
    judged: judgedIn(row),
    facts: factsOf(row),
    labels,
    answer_hash: answerHash(row),
    siblings: siblings
      .slice(first, first + SIBLINGS_SHOWN)
      .map(({ key, repeat, reward }) => ({ key, repeat, reward: reward ?? null })),
    previous: entries[at - 1]?.key ?? null,
    next: (at >= 0 && entries[at + 1]?.key) || null,
    notices: [...notices],
  };
}

/** Appends the label that a request's body gives to the file beside the run. */
export function saveLabel(path: string, entry: Entry, body: unknown): void {
  const { item, label, answer_hash } = isObject(body) ? body : ({} as Fields);
  const row = readRow(entry);
  if (entry.failure) throw new Refusal(400, 'a failed rollout has no verdict to label');
  if (label !== 'YES' && label !== 'NO' && label !== null) throw new Refusal(400, 'label must be YES, NO or null');
  if (item !== null && (typeof item !== 'number' || !objectsIn(row.rubric_evaluations)[item])) {
    throw new Refusal(400, "item must be the place of one of the rollout's rubric items, or null");
  }
  if (answer_hash !== answerHash(row)) throw new Refusal(409, 'this rollout has changed; load the page again');
  try {
    appendLabel(filesBeside(path).labels, labelFor({ row, task: entry.task, repeat: entry.repeat }, item, label));
  } catch (error) {
    throw new Refusal(500, `the label was not saved: ${messageOf(error)}; copy the run to a folder that you may write`);
  }
}
