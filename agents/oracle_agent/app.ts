import { assistantMessage, defineAgent, ModelRef, ResourcesRef, responseOf, Type } from 'ng-gym';

export default defineAgent({
  description: "Runs each terminal task's own solution in place of a policy",
  config: Type.Object({
    resources_server: ResourcesRef(),
    model_server: ModelRef({ description: 'It is never called' }),
  }),
  seats: ({ model_server }) => ({ policy: { model_server, trainable: false } }),

  async run({ task, seats, config, link, call }) {
    const session = await link(config.resources_server).open(task, call);
    const conversation = seats.policy.start(task.responses_create_params);
    const output = await session.request('solve', {}, call);
    conversation.accept(responseOf('oracle', [assistantMessage(`solution/solve.sh wrote:\n${output}`)]));
    conversation.score(await session.verify(conversation.finish(), call));
    await session.close();
  },
});
