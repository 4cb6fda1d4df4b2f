import { type Episode, failureOf } from '../../contract/episode.ts';
import { BadRow } from '../../contract/failure.ts';
import { episodeRow } from '../../contract/rollout.ts';
import type { Row } from '../../contract/wire.ts';
import { type Member, playGroup } from '../../runtime/groups/play.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { jsonBytes } from '../../support/json-bytes.ts';
import { addUsage } from '../cost.ts';
import { bookkeeping, callIdOf, type Executor, failedOutcome, type Rollout } from '../job.ts';
import { compacted } from '../store/compact.ts';
import { digestOf } from '../store/digest.ts';

/** The seed travels as in NeMo Gym: within the JSON of `metadata.extra_body`. */
function withSeed(row: Row, seed: number): Row {
  const params = row.responses_create_params;
  const extra_body = JSON.stringify({ ...JSON.parse(params.metadata?.extra_body ?? '{}'), seed });
  return { ...row, responses_create_params: { ...params, metadata: { ...params.metadata, extra_body } } };
}

/** Runs jobs on the servers of this process. */
export function localExecutor(runtime: Runtime): Executor {
  const { num_repeats_add_seed, compact_output } = runtime.settings;
  const memberOf = (rollout: Rollout): Member => {
    const { task, rolloutIndex, stored } = rollout;
    if (task.problem !== undefined) throw new BadRow(`${task.place}: ${task.problem}`);
    return {
      row: num_repeats_add_seed ? withSeed(task.row, rolloutIndex) : task.row,
      call: { id: callIdOf(rollout), usage: stored?.usage ?? {}, taskIndex: task.index, rolloutIndex },
      stored: stored?.response,
    };
  };
  const inFlight = new Set<readonly Member[]>();
  return {
    usage: async () => [...inFlight].flat().map(({ call }) => [call.id, addUsage({}, call.usage)]),
    async run(job, signal) {
      const members = job.map(memberOf);
      const agent = runtime.agent(job[0]?.task.agent as string);
      inFlight.add(members);
      const episodes = await playGroup(agent, members, { signal });
      inFlight.delete(members);
      return job.map((rollout, index) => {
        const [episode, usage] = [episodes[index] as Episode, members[index]?.call.usage];
        if (!episode.ok) return failedOutcome(rollout, failureOf(episode), usage, episode);
        const row = Object.assign(episodeRow(rollout.task.row as Row, episode), bookkeeping(rollout, usage));
        if (agent.scoresGroups) Object.assign(row, { _ng_group_size: job.length });
        return { line: jsonBytes(compact_output ? compacted(row) : row, '\n'), digest: digestOf(row) };
      });
    },
  };
}
