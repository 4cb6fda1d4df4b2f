import { Type } from 'typebox';
import { type AgentDefinition, defineAgent } from '../../contract/define.ts';
import type { Call, ResourcesLink } from '../../contract/links.ts';
import { ModelRef, ResourcesRef } from '../../contract/refs.ts';
import type { ModelResponse, Row, Verdict } from '../../contract/wire.ts';

/** NeMo Gym's agents that run no tool: the calls are the answer. */
export const SINGLE_REPLY_AGENTS: readonly string[] = ['non_executing_simple_agent', 'tool_simulation_agent'];

/** Scores a reply on a new session, with none of its calls replayed, as suits one of such an agent. */
export async function verifyAsItIs(
  server: ResourcesLink,
  task: Row,
  response: ModelResponse,
  call: Call,
): Promise<Verdict> {
  const session = await server.open(task, call);
  return session.verify(response, call).finally(() => session.close());
}

/** Scores a stored answer of an agent whose code is not ours, on its resources server. */
export function scoreFor(
  agent: string | undefined,
  server: ResourcesLink,
  task: Row,
  response: ModelResponse,
  call: Call,
): Promise<Verdict | undefined> {
  return SINGLE_REPLY_AGENTS.includes(agent ?? '')
    ? verifyAsItIs(server, task, response, call)
    : server.score(task, response, call);
}

export function defineSingleReplyAgent(description: string): AgentDefinition {
  return defineAgent({
    description,
    config: Type.Object({
      resources_server: ResourcesRef(),
      model_server: ModelRef(),
      skip_verification: Type.Boolean({ default: false, description: 'Collect answers without scoring them' }),
      skip_verification_reward: Type.Number({ default: 0 }),
    }),
    seats: ({ model_server }) => ({ policy: { model_server, trainable: true } }),

    setup({ name, config, log }) {
      if (config.skip_verification)
        log.warnOnce(`${name} skips verification, so its rewards are a constant and no score`);
    },

    async run({ task, seats, config, link, call }) {
      const session = await link(config.resources_server).open(task, call);
      const conversation = seats.policy.start(task.responses_create_params);
      if ((await conversation.reply())?.incomplete_details) conversation.stop('truncated');
      const skipped = config.skip_verification && {
        reward: config.skip_verification_reward,
        verification_skipped: true,
      };
      conversation.score(skipped || (await session.verify(conversation.finish(), call)));
      await session.close();
    },

    async respond({ task, seats }) {
      const conversation = seats.policy.start(task.responses_create_params);
      await conversation.reply();
      return conversation.response;
    },

    rescore: (task, response, { config, link, call }) =>
      verifyAsItIs(link(config.resources_server), task, response, call),
  });
}
