import { randomUUID } from 'node:crypto';
import { type Episode, sealEpisode } from '../../contract/episode.ts';
import { countTurns } from '../../contract/items.ts';
import type { ModelResponse, Row, Verdict } from '../../contract/wire.ts';

/** An answer that was made elsewhere or earlier, with its verdict, as an episode of one trace. */
export function singleTraceEpisode(env: string, row: Row, response: ModelResponse, verdict: Verdict): Episode {
  const id = randomUUID();
  const { reward, ...result } = verdict;
  const trace = {
    id: randomUUID(),
    ok: false,
    errors: [],
    reward,
    agent: { name: 'policy', trainable: true },
    info: { episode_id: id },
    num_turns: Math.max(1, countTurns(response.output)),
    stop_condition: response.metadata?.ng_termination_reason ?? null,
    responses_create_params: row.responses_create_params,
    response,
    result: response.metadata?.ng_token_prefix_broken ? { ...result, token_prefix_broken: true } : result,
  };
  return sealEpisode(id, env, [trace]);
}
