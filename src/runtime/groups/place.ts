/** Finds the group of a row that a trainer posts by itself. */
import { createHash } from 'node:crypto';
import type { ServerNode } from '../../config/graph.ts';
import { resourcesOf } from '../../config/hooks.ts';
import type { Settings } from '../../config/settings.ts';
import { BadRow } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { GroupPlace } from '../../contract/links.ts';
import type { Fields, Row } from '../../contract/wire.ts';

export const LARGEST_GROUP = 4096;

/** The size of a trainer's groups on this server, if the row or the config gives it. */
export function groupSizeOf(scorer: ServerNode, settings: Settings, row: Fields = {}): number | undefined {
  const size = row._ng_group_size ?? scorer.config.num_rollouts_per_prompt ?? settings.num_repeats;
  return size === undefined || size === null ? undefined : Number(size);
}

export const noGroupSize = ({ name }: ServerNode): string =>
  `${name} scores whole groups, and their size is not known; set num_rollouts_per_prompt in its block`;

/** All of a row that its members must have in common: the prompt, and the fields that the verifier declares. */
export function taskKeyOf(scorer: ServerNode, row: Row): string {
  const declared = Object.keys(resourcesOf(scorer)?.task?.properties ?? {}).map((field) => row[field]);
  return stringifyJson([row.responses_create_params?.input, declared]);
}

/** By `_ng_group_id` as in NeMo Gym, or else by the task. Throws `BadRow` if the group's size is not known. */
export function placeOf(scorer: ServerNode, settings: Settings, row: Row): GroupPlace {
  const size = groupSizeOf(scorer, settings, row);
  if (size === undefined) throw new BadRow(`${noGroupSize(scorer)}, or _ng_group_size in each row`);
  if (!Number.isInteger(size) || size < 1 || size > LARGEST_GROUP) {
    throw new BadRow(`a group cannot have ${size} members; give a whole number from 1 to ${LARGEST_GROUP}`);
  }
  const given = row._ng_rollout_index;
  const index = typeof given === 'number' && Number.isInteger(given) && given >= 0 ? given : undefined;
  const named = row._ng_group_id ?? undefined;
  const key =
    named === undefined
      ? [row._ng_task_index ?? row.prompt_id, taskKeyOf(scorer, row)]
      : [named, row._ng_group_attempt];
  // A task with more repeats than one group holds makes several groups.
  const part = Math.floor((index ?? 0) / size);
  const id = createHash('sha1')
    .update(stringifyJson([key, size, part]))
    .digest('hex');
  return { id, size, index: index === undefined ? undefined : index % size };
}
