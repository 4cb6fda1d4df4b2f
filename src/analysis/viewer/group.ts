/** A group whose members a judge compared in pairs. Each member's row holds the verdicts that it is part of. */

import type { Fields } from '../../contract/wire.ts';
import { asNumber, objectsIn } from '../fields.ts';
import { readRow } from '../run.ts';
import type { Group } from './api.ts';
import type { Entry } from './contents.ts';
import { listed } from './table.ts';

export const GROUP_FIELDS = ['group_position', 'comparison_results'];

/** `siblings` are the rollouts of its task. */
export function groupOf(entry: Entry, row: Fields, siblings: readonly Entry[]): Group | null {
  if (!GROUP_FIELDS.every((name) => name in row)) return null;
  const members = siblings
    // Files that were joined hold a group for each copy of the task.
    .filter(({ failure, copy }) => !failure && copy === entry.copy)
    .map((member) => ({ member, own: member === entry ? row : readRow(member) }));
  const keyAt = new Map(members.map(({ member, own }) => [own.group_position, member.key]));
  const pairs = members.flatMap(({ member, own }) =>
    objectsIn(own.comparison_results).flatMap(({ response_i, response_j, score_1, score_2, ranking }) => {
      const second = keyAt.get(response_j);
      const [one, two] = [score_1, score_2].map(asNumber);
      if (response_i !== own.group_position || !second || one === undefined || two === undefined) return [];
      return { first: member.key, second, scores: [one, two] as const, ranking: asNumber(ranking) ?? null };
    }),
  );
  return { members: members.map(({ member, own }) => listed(member, own)), pairs };
}
