import { defineAgent, ModelRef, ResourcesRef, Type } from 'ng-gym';

export default defineAgent({
  description: 'Has one reply verified, without running its tool calls: the calls are the answer',
  config: Type.Object({ resources_server: ResourcesRef(), model_server: ModelRef() }),
  seats: ({ model_server }) => ({ policy: { model_server, trainable: true } }),

  async run({ task, seats, config, link, call }) {
    const session = await link(config.resources_server).open(task, call);
    const conversation = seats.policy.start(task.responses_create_params);
    if ((await conversation.reply())?.incomplete_details) conversation.stop('truncated');
    conversation.score(await session.verify(conversation.finish(), call));
    await session.close();
  },

  async respond({ task, seats }) {
    const conversation = seats.policy.start(task.responses_create_params);
    await conversation.reply();
    return conversation.response;
  },

  async rescore(task, response, { config, link, call }) {
    const session = await link(config.resources_server).open(task, call);
    return session.verify(response, call).finally(() => session.close());
  },
});
