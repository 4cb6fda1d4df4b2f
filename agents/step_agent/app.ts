import { defineAgent, playTurns, RETIRED_KEYS, type SeatConfig, TurnKeys } from 'ng-gym';

export default defineAgent({
  description: 'Plays a turn-based environment through its /step route, one reply a turn',
  config: TurnKeys,
  misplacedKeys: { ...RETIRED_KEYS, group_size: 'it belongs to best_of_g_agent; for whole episodes, use num_repeats' },
  seats: (config) => ({ policy: config as unknown as SeatConfig }),

  async run({ task, seats, config, link, call }) {
    const session = await link(config.resources_server).open(task, call);
    await playTurns({ seat: seats.policy, task, call, bestOf: false }, session, config);
  },
});
