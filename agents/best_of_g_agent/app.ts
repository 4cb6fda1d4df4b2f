import { defineAgent, Nullable, playTurns, RETIRED_KEYS, type SeatConfig, TurnKeys, Type } from 'ng-gym';

export default defineAgent({
  description: 'Samples G replies a turn, scores each on a fork of the session, and goes on with the best',
  config: Type.Object({
    ...TurnKeys.properties,
    group_size: Nullable(Type.Integer({ minimum: 1, maximum: 4096, description: 'Replies a turn' })),
    tiebreak_token_factor: Nullable(Type.Number({ minimum: 0, description: 'The most that a longer reply loses' })),
    max_trajectory_tokens: Nullable(Type.Integer({ minimum: 1, description: 'The length a trainer fits groups to' })),
  }),
  forks: true,
  misplacedKeys: RETIRED_KEYS,
  seats: (config) => ({ policy: config as unknown as SeatConfig }),

  async run({ task, seats, config, link, call }) {
    const session = await link(config.resources_server).open(task, call);
    await playTurns({ seat: seats.policy, task, call, bestOf: true }, session, config);
  },
});
