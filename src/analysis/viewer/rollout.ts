/** One rollout in full. */

import { asName } from '../fields.ts';
import { hashesOf } from '../labels.ts';
import { readRow } from '../run.ts';
import type { RolloutView } from './api.ts';
import type { Entry } from './contents.ts';
import { factsOf } from './facts.ts';
import { GROUP_FIELDS, groupOf } from './group.ts';
import { GRADING_FIELDS, gradingIn, PROGRAM_FIELDS, programIn } from './program.ts';
import { listed, pageAt, type Source, select } from './table.ts';
import { judgedIn, transcriptsOf } from './transcript.ts';

const SIBLINGS_SHOWN = 64;

export function rolloutView(source: Source, entry: Entry, query: URLSearchParams): RolloutView {
  const { contents, marks, reading } = source;
  const row = readRow(entry);
  // It keeps its neighbours when it leaves the filter, as an unmarked rollout does once it is marked.
  const { entries, done } = select(source, query, entry);
  const at = entries.indexOf(entry);
  const all = contents.entries.filter(({ task }) => task === entry.task).sort((a, b) => a.repeat - b.repeat);
  const first = Math.max(0, Math.min(all.indexOf(entry) - SIBLINGS_SHOWN / 2, all.length - SIBLINGS_SHOWN));
  const siblings = all.slice(first, first + SIBLINGS_SHOWN);
  const [program, grading, group] = [programIn(row), gradingIn(row), groupOf(entry, row, siblings)];
  const elsewhere = [program && PROGRAM_FIELDS, grading && GRADING_FIELDS, group && GROUP_FIELDS];
  return {
    ...listed(entry, row, marks),
    ...hashesOf(row),
    failure: entry.failure ? { ...entry.failure, reason: asName(row.failure_reason) ?? entry.failure.reason } : null,
    transcripts: transcriptsOf(row, entry.failure !== undefined),
    judged: judgedIn(row),
    program,
    grading,
    group,
    facts: factsOf(
      row,
      elsewhere.flatMap((names) => names ?? []),
    ),
    labels: marks.on.get(entry)?.labels ?? {},
    siblings: siblings.map(({ key, repeat, reward }) => ({ key, repeat, reward: reward ?? null })),
    previous: entries[at - 1]?.key ?? null,
    next: entries[at + 1]?.key ?? null,
    page: pageAt(at),
    partial: reading || !done,
    notices: marks.notices,
  };
}
