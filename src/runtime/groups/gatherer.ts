import { randomUUID } from 'node:crypto';
import type { ServerNode } from '../../config/graph.ts';
import { groupScorerOf } from '../../config/hooks.ts';
import { type Episode, sealEpisode } from '../../contract/episode.ts';
import { BadRow, Failure } from '../../contract/failure.ts';
import type { AgentLink, Call, GroupPlace, UsageByModel } from '../../contract/links.ts';
import type { Row } from '../../contract/wire.ts';
import { untilAborted } from '../../support/abort.ts';
import type { Wiring } from '../context.ts';
import { chargeUsage } from '../usage.ts';
import { Lobby, type Table } from './lobby.ts';
import { groupSizeOf, placeOf, taskKeyOf } from './place.ts';
import { type Member, playGroup } from './play.ts';

/** How long a group waits for a further request before it plays its missing members itself. */
const PATIENCE_MS = 2000;
/** How long the episodes that were played ahead wait for their requests. */
const HELD_MS = 600_000;

interface Slot {
  /** Starts its member, unless it has been started. */
  start(row: Row, call: Call): void;
  row?: Row;
  readonly usage: UsageByModel;
}

interface Gathering extends Table<Call> {
  readonly slots: readonly Slot[];
  readonly episodes: Promise<Episode[]>;
  readonly patience: NodeJS.Timeout;
  /** Requests that are waiting for it. */
  callers: number;
  abandon(): void;
}

/**
 * Makes groups of the rows that a trainer posts one by one. A trainer may have fewer requests in flight than a group
 * has members, so those that are slow to come are played ahead, and their requests then get the finished episodes.
 */
export class Gatherer {
  /** The resources server, if it scores whole groups. */
  readonly scorer: ServerNode | undefined;
  readonly #lobby = new Lobby<Call, Gathering>();

  constructor(
    private readonly agent: AgentLink,
    private readonly wiring: Wiring,
  ) {
    const { servers } = wiring.graph;
    this.scorer = groupScorerOf(servers.get(agent.name) as ServerNode, servers);
  }

  /** One episode. It is a group of one, unless the row or the config gives a size. Never rejects. */
  async episode(row: Row, call: Call): Promise<Episode> {
    const { scorer, wiring, agent } = this;
    if (scorer && groupSizeOf(scorer, wiring.settings, row) !== undefined) return this.member(row, call);
    return call.group ? agent.episode(row, call) : ((await playGroup(agent, [{ row, call }], call))[0] as Episode);
  }

  /** One episode for a trainer, which a lone score would mislead: the size must be known. Never rejects. */
  async member(row: Row, call: Call, stream = ''): Promise<Episode> {
    const { scorer, wiring, agent } = this;
    if (!scorer) return this.episode(row, call);
    // Another of our processes is playing this group.
    if (call.group) return agent.episode(row, call);
    try {
      const place = placeOf(scorer, wiring.settings, row);
      return await this.#join({ ...place, id: stream + place.id }, scorer, row, call);
    } catch (error) {
      return sealEpisode(randomUUID(), agent.name, [], Failure.from(error, 'agent_run_error'));
    }
  }

  async #join(place: GroupPlace, scorer: ServerNode, row: Row, call: Call): Promise<Episode> {
    const { table, index, full } = this.#lobby.seat(place, call, (members) => this.#open(place, members, row, call));
    const slot = table.slots[index] as Slot;
    slot.start(row, call);
    if (full) clearTimeout(table.patience);
    else table.patience.refresh();
    table.callers++;
    try {
      const episode = (await untilAborted(table.episodes, call.signal))[index] as Episode;
      if (slot.row !== row && taskKeyOf(scorer, slot.row as Row) !== taskKeyOf(scorer, row)) {
        throw new BadRow('this row is not the task of the others in its group; give each task its own _ng_group_id');
      }
      for (const [model, used] of Object.entries(slot.usage)) chargeUsage(call.usage, model, used);
      return episode;
    } catch (error) {
      // The others still need this member's episode. Should its caller come back, it gets that one.
      table.members[index] = undefined;
      if (call.signal.aborted && table.callers === 1) table.abandon();
      throw error;
    } finally {
      table.callers--;
    }
  }

  #open({ id }: GroupPlace, members: undefined[], firstRow: Row, firstCall: Call): Gathering {
    const slots: Slot[] = [];
    const coming = members.map(
      (_, index) =>
        new Promise<Member>((resolve) => {
          const slot: Slot = {
            usage: {},
            start(row, call) {
              slot.row ??= row;
              resolve({ row, call: { ...call, id: `${call.id}:${index}`, usage: slot.usage } });
            },
          };
          slots.push(slot);
        }),
    );
    const playAhead = (): void => {
      for (const slot of slots) slot.start(firstRow, firstCall);
    };
    const controller = new AbortController();
    const gathering: Gathering = {
      members,
      slots,
      callers: 0,
      episodes: playGroup(this.agent, coming, controller),
      patience: setTimeout(playAhead, PATIENCE_MS).unref(),
      abandon: () => {
        this.#lobby.remove(id, gathering);
        controller.abort(new Failure('cancelled', 'every caller of its group is gone'));
        playAhead();
      },
    };
    void gathering.episodes.then(() => {
      if (gathering.members.includes(undefined)) setTimeout(() => this.#lobby.remove(id, gathering), HELD_MS).unref();
    });
    return gathering;
  }
}
