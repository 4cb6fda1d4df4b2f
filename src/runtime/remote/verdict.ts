import { isDeepStrictEqual } from 'node:util';
import type { Call } from '../../contract/links.ts';
import { checkVerdict } from '../../contract/rollout.ts';
import type { Fields, Row, Verdict } from '../../contract/wire.ts';

/** A row as it is sent. Upstream's servers group rollouts by these fields, and its agents pass them on. */
export function rowToSend(row: Row, { taskIndex, rolloutIndex, group }: Call): Fields {
  const placed = taskIndex === undefined ? row : { ...row, _ng_task_index: taskIndex, _ng_rollout_index: rolloutIndex };
  return group
    ? { ...placed, _ng_group_id: group.id, _ng_group_size: group.size, _ng_rollout_index: group.index }
    : placed;
}

/** The verdict within a reply that also echoes the row. Throws if the reply is masked. */
export function verdictIn(server: string, reply: unknown, sent: Fields): Verdict {
  const { response, responses_create_params, mask_sample, reward, ...fields } = checkVerdict(server, reply);
  const added = Object.entries(fields).filter(([key, value]) =>
    key === 'failure_kind' || key === 'failure_reason' ? value !== null : !isDeepStrictEqual(value, sent[key]),
  );
  return { ...Object.fromEntries(added), reward };
}
