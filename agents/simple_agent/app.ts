import {
  type Call,
  type Conversation,
  defineAgent,
  Failure,
  isFunctionCall,
  lastMessage,
  ModelRef,
  Nullable,
  ResourcesRef,
  type Session,
  type Static,
  Type,
  toolResult,
} from 'ng-gym';

const Config = Type.Object({
  resources_server: ResourcesRef(),
  model_server: ModelRef(),
  max_steps: Nullable(Type.Integer({ minimum: 0, description: 'Model replies in one rollout; 0 or unset: no limit' })),
  on_tool_error: Type.Enum(['fail', 'tell'], {
    default: 'fail',
    description: 'When a tool crashes: fail the rollout, or tell the model and go on, as upstream does',
  }),
  skip_verification: Type.Boolean({ default: false, description: 'Collect answers without scoring them' }),
  skip_verification_reward: Type.Number({ default: 0 }),
});

/** Lets the model reply and runs its calls, until it stops calling, is cut off, or runs out of steps. */
async function loop(
  conversation: Conversation,
  session: Session,
  config: Static<typeof Config>,
  call: Call,
): Promise<void> {
  const tell = (error: unknown): string => {
    if (config.on_tool_error === 'fail' || !(error instanceof Failure) || error.kind !== 'tool_failed') throw error;
    return JSON.stringify({ error: error.message });
  };
  for (let turn = await conversation.reply(); turn; turn = await conversation.reply()) {
    if (turn.incomplete_details) return conversation.stop('truncated');
    const calls = turn.output.filter(isFunctionCall);
    if (calls.length === 0) {
      if (!lastMessage(turn)) conversation.stop(turn.output.length > 0 ? 'incomplete_reasoning' : 'empty_output');
      return;
    }
    for (const item of calls) {
      const output = await toolResult(session, item, call).catch(tell);
      conversation.add({ type: 'function_call_output', call_id: item.call_id, output });
    }
    if (config.max_steps && conversation.turns >= config.max_steps) return conversation.stop('max_steps');
  }
}

export default defineAgent({
  description: 'Seeds a session, runs the tool loop, and has the answer verified',
  config: Config,
  seats: ({ model_server }) => ({ policy: { model_server, trainable: true } }),

  setup({ name, config, log }) {
    if (config.skip_verification)
      log.warnOnce(`${name} skips verification, so its rewards are a constant and no score`);
  },

  async run({ task, seats, config, link, call }) {
    const session = await link(config.resources_server).open(task, call);
    const conversation = seats.policy.start(task.responses_create_params);
    await loop(conversation, session, config, call);
    const skipped = config.skip_verification && { reward: config.skip_verification_reward, verification_skipped: true };
    conversation.score(skipped || (await session.verify(conversation.finish(), call)));
    await session.close();
  },

  async respond({ task, seats, config, link, call }) {
    const conversation = seats.policy.start(task.responses_create_params);
    await loop(conversation, link(config.resources_server).attach(task, call), config, call);
    return conversation.response;
  },

  rescore: (task, response, { config, link, call }) => link(config.resources_server).score(task, response, call),
});
