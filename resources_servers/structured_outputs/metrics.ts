import { type ExtraMetrics, type Fields, groupBy, mean } from 'ng-gym';

const NAMED_IN_FULL = [
  ...['response_mode', 'tool_schema_mode', 'tool_choice', 'parallel_tool_calls', 'num_tools', 'has_distractors'],
  ...['instruction_layout', 'instruction_detail_level', 'system_instruction_style', 'tool_name_style'],
  ...['distractor_style', 'tool_union_mode'],
];
/** Row fields, each with what stands before its value in a metric's name. */
const PREFIXES: Readonly<Record<string, string>> = {
  schema_type: '',
  problem_type: '',
  schema_repr: 'repr_',
  ...Object.fromEntries(NAMED_IN_FULL.map((field) => [field, `${field}_`])),
};

/** The mean reward for each value of the fields that describe a row, such as `mean/reward_yaml`. */
export function metrics(tasks: readonly (readonly Fields[])[]): ExtraMetrics {
  const rollouts = tasks.flat();
  const means: Record<string, number> = {};
  for (const [field, prefix] of Object.entries(PREFIXES)) {
    for (const [value, group] of groupBy(rollouts, (rollout) => String(rollout[field] ?? ''))) {
      if (value) means[`mean/reward_${prefix}${value}`] = mean(group.map(({ reward }) => Number(reward)));
    }
  }
  return { metrics: means, key: Object.keys(means) };
}
