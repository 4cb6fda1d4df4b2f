import { randomUUID } from 'node:crypto';
import type { Episode } from '../../contract/episode.ts';
import type { AgentLink, Call } from '../../contract/links.ts';
import type { Row } from '../../contract/wire.ts';
import { Advantages } from '../../rewards/advantages.ts';
import { seatMetrics } from '../../rewards/metrics/episodes.ts';
import { playGroup, repeatsOf } from './play.ts';

/** The episodes of one task, scored against each other. */
export interface Group {
  readonly id: string;
  readonly env: string;
  /** Exactly as many as were asked for: one that failed keeps its place. */
  readonly episodes: readonly Episode[];
  /** By trace id. Only a trainable trace of an ok episode has one, so a group with none has nothing to train. */
  readonly advantages: Readonly<Record<string, number>>;
  readonly metrics: Readonly<Record<string, number>>;
}

/** Plays `n` episodes of one task at once, and scores them against each other. It never rejects. */
export async function runGroup(
  agent: AgentLink,
  row: Row,
  n: number,
  call: Call,
  advantages: Advantages = new Advantages(),
): Promise<Group> {
  const episodes = await playGroup(agent, repeatsOf(row, n, call), call);
  return {
    id: randomUUID(),
    env: agent.name,
    episodes,
    advantages: Object.fromEntries(advantages.of(episodes)),
    metrics: seatMetrics([episodes]),
  };
}
