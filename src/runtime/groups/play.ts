/** The one way in which episodes are played: as a group, which may be of one. */
import { randomUUID } from 'node:crypto';
import { type Episode, failureOf, leadTrace, sealEpisode } from '../../contract/episode.ts';
import { Failure } from '../../contract/failure.ts';
import type { AgentLink, Call } from '../../contract/links.ts';
import type { ModelResponse, Row } from '../../contract/wire.ts';
import { reasonOf, Scope, untilAborted } from '../../support/abort.ts';

/** One episode to play. */
export interface Member {
  readonly row: Row;
  readonly call: Omit<Call, 'signal'>;
  /** An answer from earlier. It is scored without asking the policy, where that can be done faithfully. */
  readonly stored?: ModelResponse;
}

export interface PlayOptions {
  readonly signal: AbortSignal;
  /** How often a member may be played. The default is 1, or 3 where the others' scores depend on it. */
  readonly tries?: number;
  /** Is given each failed episode whose place another takes. */
  onReplay?(episode: Episode): void;
}

const TRIES_IN_A_GROUP = 3;

interface Player {
  /** A trainer's member may still be on its way. */
  readonly member: Member | Promise<Member>;
  triesLeft: number;
  answer?: ModelResponse;
}

const isHopeless = ({ fatal, kind }: Failure): boolean => fatal || kind === 'bad_row';

/** Plays a member until it is ok, or `mayReplay` says no, or its tries are spent. */
async function playMember(
  agent: AgentLink,
  player: Player,
  own: Pick<Call, 'signal' | 'group'>,
  mayReplay: (episode: Episode) => boolean,
  onReplay: PlayOptions['onReplay'],
): Promise<Episode> {
  const member = await player.member;
  const call = { ...member.call, ...own };
  for (let stored = player.answer ?? member.stored; ; ) {
    const began = performance.now();
    const episode =
      (stored && (await agent.rescore(member.row, stored, call))) ?? (await agent.episode(member.row, call));
    if (episode.ok || own.signal.aborted || isHopeless(failureOf(episode))) return episode;
    const culprits = (await untilAborted(agent.stalledBy?.(began), own.signal).catch(() => {})) ?? [];
    if (culprits.includes(call.id)) player.triesLeft = 0;
    // Another rollout hung a process that this one needed, so this try does not count.
    const blameless = culprits.length > 0 && player.triesLeft > 0;
    if (!blameless && (--player.triesLeft <= 0 || !mayReplay(episode))) return episode;
    stored = blameless ? episode.unscored : undefined;
    onReplay?.(episode);
  }
}

/**
 * One attempt at having the group scored. A member that fails before it has an answer is played again while the others
 * wait for it at the resources server. Any other failure is the `cause` that ends the round for all.
 */
async function playRound(
  agent: AgentLink,
  players: readonly Player[],
  { signal, onReplay }: PlayOptions,
): Promise<{ episodes: Episode[]; cause?: Failure }> {
  const [id, size, scope] = [randomUUID(), players.length, new Scope(signal)];
  let cause: Failure | undefined;
  const play = async (player: Player, index: number): Promise<Episode> => {
    const own = { signal: scope.signal, group: { id, size, index } };
    const episode = await playMember(agent, player, own, ({ unscored }) => !unscored, onReplay);
    player.answer = (episode.ok ? leadTrace(episode)?.response : episode.unscored) ?? undefined;
    if (episode.ok) return episode;
    cause ??= signal.aborted ? reasonOf(signal) : failureOf(episode);
    scope.abort(new Failure('cancelled', 'another member of its group failed'));
    return episode;
  };
  const episodes = await Promise.all(players.map(play)).finally(() => scope.end());
  return { episodes, cause };
}

/** Either every member is scored, all against each other, or every member fails and keeps its answer. */
async function playTogether(agent: AgentLink, players: readonly Player[], options: PlayOptions): Promise<Episode[]> {
  for (;;) {
    const { episodes, cause } = await playRound(agent, players, options);
    if (!cause) return episodes;
    // Then the verifier was never reached, so its judgement is still to be had.
    const unjudged = cause.kind === 'session_lost' || players.some(({ answer }) => !answer);
    const hopeful = !isHopeless(cause) && !options.signal.aborted && players.every(({ triesLeft }) => triesLeft > 0);
    if (unjudged && hopeful) continue;
    const message = players.length > 1 ? `its group of ${players.length} failed: ${cause.message}` : cause.message;
    return episodes.map(({ id, env, traces }, index) =>
      sealEpisode(id, env, traces, cause.with({ message, response: players[index]?.answer })),
    );
  }
}

/** Gives one episode a member, in order. It never rejects: a failure is an episode that is not ok. */
export function playGroup(
  agent: AgentLink,
  members: readonly (Member | Promise<Member>)[],
  options: PlayOptions,
): Promise<Episode[]> {
  const { signal, tries = agent.scoresGroups ? TRIES_IN_A_GROUP : 1, onReplay } = options;
  const players = members.map((member) => ({ member, triesLeft: tries }));
  if (agent.scoresGroups) return playTogether(agent, players, options);
  return Promise.all(players.map((player) => playMember(agent, player, { signal }, () => true, onReplay)));
}

/** The members of a group that plays one row `n` times. */
export function repeatsOf(row: Row, n: number, call: Member['call']): Member[] {
  return Array.from({ length: n }, (_, index) => ({
    row,
    call: { ...call, id: `${call.id}:${index}`, rolloutIndex: index },
  }));
}
