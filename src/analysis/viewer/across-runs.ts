/** What `ng compare` and `ng eval` print, with what the page needs to link to it. */

import { messageOf } from '../../contract/failure.ts';
import { compareRuns, type Flip } from '../compare.ts';
import { type RunReport, reportOn } from '../report.ts';
import { Run, readRow } from '../run.ts';
import { scoreboardOf } from '../scoreboard.ts';
import type { Board, Compared, ShownFlip } from './api.ts';
import type { FollowedRun } from './followed.ts';
import { listed } from './table.ts';

const FLIPS_SENT = 500;

export async function compare([a, b]: readonly [FollowedRun, FollowedRun]): Promise<Compared> {
  const result = await compareRuns(await Run.open(a.path), await Run.open(b.path));
  await a.refresh();
  const entries = new Map(a.contents?.entries.toReversed().map((entry) => [entry.task, entry]));
  const sent = (flips: readonly Flip[]): ShownFlip[] =>
    flips.slice(0, FLIPS_SENT).map((flip) => {
      const entry = entries.get(flip.task_a);
      const row = entry && listed(entry, readRow(entry));
      return { ...flip, id: row ? row.id : flip.title, prompt: row?.prompt ?? '' };
    });
  const { improved, regressed } = result.flipped;
  const flipped = { improved: sent(improved), regressed: sent(regressed) };
  return { ...result, flipped, improved: improved.length, regressed: regressed.length };
}

export async function board(followed: readonly FollowedRun[]): Promise<Board> {
  const read: { id: string; run: Run; report: RunReport }[] = [];
  const notices: string[] = [];
  for (const { id, name, path } of followed) {
    try {
      const run = await Run.open(path);
      read.push({ id, run, report: await reportOn(run) });
    } catch (error) {
      notices.push(`${name} is left out: ${messageOf(error)}`);
    }
  }
  const table = await scoreboardOf(
    read.map(({ run }) => run),
    read.map(({ report }) => report),
  );
  const cells = table.cells.flatMap(({ file, agent, ...cell }) => {
    const own = read.find(({ run }) => run.path === file);
    return own ? { ...cell, run: own.id, agent: Object.keys(own.report.by_agent).length > 1 ? agent : null } : [];
  });
  return { ...table, cells, notices };
}
