import { BadRow, defineResourcesServer, isFunctionCall, parseJson, type Static, Type, type Verdict } from 'ng-gym';
import { CATEGORY } from './category.ts';
import { Comparator, mismatchOf, servedIn, type ToolCall } from './compare.ts';

const Call = Type.Object({ name: Type.String({ minLength: 1 }), arguments: Type.String() });
const Action = Type.Object({
  type: Type.Enum(['message', 'function_call', 'function_call_batch']),
  ...Type.Partial(Call).properties,
  calls: Type.Optional(Type.Array(Call, { minItems: 1 })),
});

const callsOf = (action: Static<typeof Action>): readonly ToolCall[] =>
  action.type === 'function_call' ? [action as ToolCall] : action.type === 'message' ? [] : (action.calls ?? []);

function scoreCalls(wanted: readonly ToolCall[], given: readonly ToolCall[], config: Comparator): Verdict {
  const graded = config.parallel_tool_call_rewarding;
  const tooMany = given.length > wanted.length && !config.allow_superset;
  const tooFew = given.length < wanted.length && graded && !config.allow_subset;
  if (tooMany || tooFew) return { reward: 0, category: CATEGORY.count };

  const mismatches = wanted.map((call) => given.map((other) => mismatchOf(call, other, config)));
  const served = servedIn(mismatches.map((row) => row.map((mismatch) => !mismatch)));
  const needed = graded && config.allow_subset ? Math.min(wanted.length, given.length) : wanted.length;
  const reward = {
    binary_strict: Number(served.size === needed),
    fractional: served.size / needed,
    f1: (2 * served.size) / (wanted.length + given.length),
  }[graded ? config.parallel_tool_call_reward_mode : 'binary_strict'];
  if (reward === 1) return { reward, category: wanted.length === 1 ? CATEGORY.call : CATEGORY.batch };
  const missed = served.size === given.length ? undefined : mismatches.find((_, at) => !served.has(at));
  return {
    reward,
    category: missed ? (missed.find((why) => why && why !== CATEGORY.tool) ?? CATEGORY.tool) : CATEGORY.count,
  };
}

export default defineResourcesServer({
  description: "One step of an expert's trajectory: the policy must make the same tool calls, or speak where it spoke",
  config: Type.Object({ tool_call_comparator_config: Comparator }),
  task: Type.Object({ expected_action: Action }),

  checkTask({ expected_action: action }) {
    const calls = callsOf(action);
    if (action.type !== 'message' && !calls[0]?.name)
      throw new BadRow('expected_action names no call; give it name and arguments, or calls');
    for (const call of calls) {
      try {
        parseJson(call.arguments);
      } catch {
        throw new BadRow(
          `expected_action: the arguments of ${call.name} are not JSON; write them as text, such as "{}"`,
        );
      }
    }
  },

  verify({ task, response, answer, config }) {
    const [wanted, given] = [callsOf(task.expected_action), response.output.filter(isFunctionCall)];
    if (given.length === 0 && answer === '') return { reward: 0, category: CATEGORY.noAction };
    if (wanted.length === 0)
      return given.length === 0
        ? { reward: 1, category: CATEGORY.message }
        : { reward: 0, category: CATEGORY.noMessage };
    return given.length === 0
      ? { reward: 0, category: CATEGORY.noCall }
      : scoreCalls(wanted, given, config.tool_call_comparator_config);
  },
});
