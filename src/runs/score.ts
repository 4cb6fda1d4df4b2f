/** Scores answers that a program hands over. */
import { randomUUID } from 'node:crypto';
import type { Graph, ServerNode } from '../config/graph.ts';
import { verifiesGroups } from '../config/hooks.ts';
import { type Episode, failureOf, leadTrace, sealEpisode } from '../contract/episode.ts';
import { Failure, type FailureKind, UsageError } from '../contract/failure.ts';
import { assistantMessage, responseOf } from '../contract/items.ts';
import type { AgentLink, Call } from '../contract/links.ts';
import { RESPONSE_SCHEMA } from '../contract/schemas.ts';
import type { Fields, ModelResponse, Row } from '../contract/wire.ts';
import { scoreFor } from '../runtime/episodes/single-reply.ts';
import { singleTraceEpisode } from '../runtime/episodes/single-trace.ts';
import { playGroup, repeatsOf } from '../runtime/groups/play.ts';
import { RolloutScope } from '../runtime/rollout-scope.ts';
import { nextInLine } from '../runtime/rows/rows.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { untilAborted } from '../support/abort.ts';
import { checkSchema } from '../support/schema.ts';
import { redact } from '../support/secrets.ts';
import { copyOfRow } from './given-rows.ts';

/** A verdict with all its fields, or a failure. */
export type Score = Fields &
  (
    | { readonly reward: number; readonly failure_kind?: undefined; readonly failure_reason?: undefined }
    | { readonly reward: null; readonly failure_kind: FailureKind; readonly failure_reason: string }
  );

export interface Scorer {
  /** An agent, or else a resources server. */
  readonly node: ServerNode;
  /** The servers that scoring calls. */
  /** The implementation of the agent that was passed over. */
  readonly impl?: string;
  readonly needs: readonly string[];
}

const CANNOT = new Failure(
  'cannot_rescore',
  'this answer cannot be scored by itself: its environment scores only while it is played, or its tools now give other results',
);

/** @internal An agent whose code is not ours is passed over. With no agent, `name` may be that of a resources server. */
export function scorerOf({ servers }: Graph, name: string | undefined): Scorer {
  const resources = [...servers.values()].filter(({ type }) => type === 'resources_servers');
  const outermost = resources.filter(
    (each) => !resources.some(({ refs }) => refs.some((ref) => ref.name === each.name)),
  );
  const node = name ? servers.get(name) : outermost.length === 1 ? outermost[0] : undefined;
  if (!node) {
    const names = outermost.map((each) => each.name).join(', ');
    throw new UsageError(`it is not clear which server scores; ${names ? `give one of ${names} as agent` : 'add one'}`);
  }
  const next = node.type === 'resources_servers' ? node : servers.get(nextInLine(node)?.name ?? '');
  return { node: node.definition || !next ? node : next, impl: node.impl, needs: next ? [next.name] : [] };
}

/** A link that scores stored answers, and can never ask a policy. */
function rescoring(runtime: Runtime, { node, impl }: Scorer): AgentLink {
  const { name } = node;
  const failed = (failure: Failure): Episode => sealEpisode(randomUUID(), name, [], failure);
  const episode = async (): Promise<Episode> => failed(CANNOT);
  if (node.type !== 'resources_servers') {
    const agent = runtime.agent(name);
    return { ...agent, episode, rescore: (...args) => agent.rescore(...args) };
  }
  const server = runtime.link({ type: 'resources_servers', name });
  return {
    name,
    scoresGroups: verifiesGroups(node),
    episode,
    aggregate: (...args) => server.aggregate(...args),
    async rescore(row, response, call) {
      const scope = new RolloutScope({ ...call, group: call.group && { ...call.group } }, runtime.settings);
      return untilAborted(scoreFor(impl, server, row, response, scope.call), scope.signal)
        .then((verdict) => verdict && singleTraceEpisode(name, row, response, verdict))
        .catch((error) => failed(Failure.from(error, 'verifier_error').with({ response })))
        .finally(() => scope.end());
    },
  };
}

function asResponse(answer: unknown): ModelResponse {
  if (typeof answer === 'string') return responseOf('', [assistantMessage(answer)]);
  if (checkSchema(RESPONSE_SCHEMA, answer).length === 0) return copyOfRow(answer) as unknown as ModelResponse;
  throw new UsageError('an answer must be text, or a Response with a list of output items');
}

const failedScore = ({ kind, message }: Failure): Score => ({
  reward: null,
  failure_kind: kind,
  failure_reason: redact(message),
});

/** @internal */
export async function scoreAnswers(
  runtime: Runtime,
  scorer: Scorer,
  record: Fields,
  answers: readonly unknown[],
  call: Call,
): Promise<Score[]> {
  const responses = answers.map(asResponse);
  let row: Row;
  try {
    row = runtime.rows.prepare(scorer.node.name, record, true);
  } catch (error) {
    return answers.map(() => failedScore(Failure.from(error, 'bad_row')));
  }
  const members = repeatsOf(row, answers.length, call).map((member, at) => ({ ...member, stored: responses[at] }));
  const episodes = await playGroup(rescoring(runtime, scorer), members, { signal: call.signal, tries: 1 });
  return episodes.map((episode) => {
    const trace = episode.ok ? leadTrace(episode) : undefined;
    return trace ? ({ ...trace.result, reward: trace.reward } as Score) : failedScore(failureOf(episode));
  });
}
