import { BadRow, defineResourcesServer, Type, tool } from 'ng-gym';

const NO_GOAL = 'expected_count is missing; add the value at which the counter should end';

export default defineResourcesServer({
  description: 'An example with state: a counter that each rollout has to itself',
  task: Type.Object({ initial_count: Type.Integer(), expected_count: Type.Optional(Type.Integer()) }),
  checkTask({ expected_count, responses_create_params: { input } }) {
    // A bare `/seed_session` body has no prompt, and its `expected_count` comes with `/verify`.
    if (expected_count === undefined && input.length > 0) throw new BadRow(NO_GOAL);
  },
  session: (task) => ({ count: task.initial_count }),
  tools: {
    increment_counter: tool(
      Type.Object({ count: Type.Integer() }),
      ({ count }, session) => {
        session.count += count;
        return { success: true };
      },
      'Adds a number to the counter.',
    ),
    get_counter_value: tool(Type.Object({}), (_args, { count }) => ({ count }), 'Reads the counter.'),
  },
  verify({ task, session }) {
    if (task.expected_count === undefined) throw new BadRow(NO_GOAL);
    return { reward: Number(session.count === task.expected_count) };
  },
});
