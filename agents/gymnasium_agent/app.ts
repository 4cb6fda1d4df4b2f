import { defineAgent, playTurns, type SeatConfig, TurnKeys, Type } from 'ng-gym';

export default defineAgent({
  description: "Plays one of NeMo Gym's gymnasium servers through /reset and /step, and sums the rewards",
  config: Type.Object({
    ...Type.Omit(TurnKeys, ['verify']).properties,
    max_steps: Type.Integer({ minimum: 1, default: 10, description: 'Turns, if the environment does not end first' }),
  }),
  seats: (config) => ({ policy: config as unknown as SeatConfig }),

  async run({ task, seats, config, link, call }) {
    const session = await link(config.resources_server).open(task, call);
    await playTurns({ seat: seats.policy, task, call, bestOf: false }, session, { ...config, verify: false });
  },

  async respond({ task, seats }) {
    const conversation = seats.policy.start(task.responses_create_params);
    await conversation.reply();
    return conversation.response;
  },
});
