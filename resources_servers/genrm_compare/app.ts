import {
  type CallContext,
  defineResourcesServer,
  Failure,
  inputItems,
  isMessage,
  type ModelResponse,
  Nullable,
  type Row,
  Type,
  textOf,
  tool,
} from 'ng-gym';
import { checkRequestFields, checkTemplate, demandPrompt } from 'ng-gym/toolkit';
import { Config, PLACEHOLDERS } from './config.ts';
import { type PairJudge, type Prompt, pairJudgeOf } from './judge.ts';
import { rank } from './rank.ts';

const Comparing = Type.Object({
  conversation_history: Type.Array(Type.Object({ role: Type.String(), content: Type.String() })),
  response_objs: Type.Array(Type.Unsafe<ModelResponse>(Type.Object({ output: Type.Array(Type.Object({})) })), {
    minItems: 2,
  }),
  principle: Nullable(Type.String()),
});

const conversationOf = ({ responses_create_params }: Row): Prompt['conversation'] =>
  inputItems(responses_create_params)
    .filter(isMessage)
    .map(({ role, content }) => ({ role, content: textOf(content) }));

export default defineResourcesServer({
  description: "Ranks a task's rollouts against each other, by a reward model or any chat judge that compares pairs",
  config: Config,
  checkConfig: ({ config: { judge_prompt_template: template, genrm_responses_create_params: params } }) => [
    ...checkRequestFields('genrm_responses_create_params', params),
    ...checkTemplate('judge_prompt_template', template, PLACEHOLDERS),
    ...checkTemplate('judge_prompt_template', template, ['response_2', ...PLACEHOLDERS]),
  ],
  task: Type.Object({ principle: Nullable(Type.String()) }),
  checkTask: (task) =>
    demandPrompt(
      conversationOf(task)
        .map(({ content }) => content)
        .join(''),
    ),
  setup: pairJudgeOf,

  smallestGroup: 2,
  async verifyGroup(context) {
    const { task, members, name } = context;
    if (members.length < 2) {
      const fix = 'pass --num-repeats 2 or more, or for a trainer set num_rollouts_per_prompt';
      throw new Failure('verifier_error', `${name} compares the rollouts of a task, and this one is alone; ${fix}`);
    }
    const prompt = { conversation: conversationOf(task), principle: task.principle };
    const { rewards, comparison_results: all } = await rank(
      prompt,
      members.map(({ response }) => response),
      context,
    );
    return rewards.map((reward, at) => ({
      reward,
      group_position: at,
      comparison_results: all.filter(({ response_i, response_j }) => response_i === at || response_j === at),
    }));
  },

  routes: {
    compare: tool(
      Comparing,
      ({ conversation_history, response_objs, principle }, _session, context: CallContext<Config, PairJudge>) =>
        rank({ conversation: conversation_history, principle }, response_objs, context),
    ),
  },
});
