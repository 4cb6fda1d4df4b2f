import {
  BadRow,
  defineResourcesServer,
  type Fields,
  isObject,
  Labels,
  Nullable,
  parseOr,
  Type,
  type Verdict,
} from 'ng-gym';
import { checkJudgeKeys, checkLabels, evaluationOf, JudgeKeys, juryOf, readPrompt, similarity } from 'ng-gym/toolkit';
import { type Batch, isComplete, keystrokesOf, misfitOf } from './batch.ts';

const UNREACHED = {
  parsed_output: null,
  schema_check_passed: null,
  task_complete_check_passed: null,
  similarity_score: null,
  string_similarity_passed: null,
  judge_passed: null,
  judge_evaluations: [],
};

function likeness(wanted: Batch, given: Batch): number {
  if (wanted.commands.length === 0 || given.commands.length === 0)
    return Number(wanted.commands.length === given.commands.length);
  return similarity(keystrokesOf(wanted), keystrokesOf(given));
}

export default defineResourcesServer({
  description:
    "One turn in a terminal: the policy's keystrokes must be like the expert's, or a judge must find them equal",
  config: Type.Object({
    ...JudgeKeys.properties,
    enable_string_similarity: Type.Boolean({ default: false }),
    string_similarity_threshold: Type.Number({ default: 0.95, description: "A row's threshold comes first" }),
    enable_llm_judge: Type.Boolean({ default: true }),
    judge_prompt_template_fpath: Type.String({ default: 'prompt_templates/terminus_prompt.txt' }),
    judge_equal_label: Type.String({ default: '[[A=B]]', minLength: 1 }),
    judge_not_equal_label: Type.String({ default: '[[A!=B]]', minLength: 1 }),
    check_twice_swap: Type.Boolean({ default: false, description: 'Judge a match again, with the answers swapped' }),
    reward_if_swap_fails: Type.Number({ default: 0 }),
  }),
  checkConfig: ({ config }) =>
    config.enable_llm_judge
      ? [...checkJudgeKeys({ config }), ...checkLabels(config, 'judge_equal_label', 'judge_not_equal_label')]
      : [],
  oneCopy: (config) => config.enable_llm_judge && Boolean(config.judge_endpoint_max_concurrency),
  task: Type.Object({
    expected_answer: Type.String(),
    metadata: Type.Object({ harness: Type.Enum(['terminus_1', 'terminus_2']) }),
    threshold: Nullable(Type.Number()),
  }),

  prepare: (row) =>
    !row.expected_answer && isObject(row.metadata) && row.metadata.expected_answer
      ? { ...row, expected_answer: row.metadata.expected_answer }
      : row,

  checkTask({ expected_answer, metadata: { harness } }) {
    const wanted = parseOr(expected_answer);
    const misfit = isObject(wanted) ? misfitOf(wanted, harness) : 'it is no JSON object';
    if (misfit) throw new BadRow(`expected_answer is not a reply of ${harness}: ${misfit}`);
  },

  async setup(context) {
    const {
      enable_llm_judge,
      judge_prompt_template_fpath: path,
      judge_equal_label,
      judge_not_equal_label,
    } = context.config;
    if (!enable_llm_judge) return undefined;
    const prompt = await readPrompt(context, 'terminus_judge', path, ['generated_answer', 'expected_answer']);
    return {
      jury: juryOf(context),
      same: { ...prompt, labels: new Labels([judge_equal_label, judge_not_equal_label]), yesOrNo: true },
    };
  },

  async verify({ task, answer, config, state: judge, call }) {
    const found: Record<string, unknown> = { ...UNREACHED, model_output: answer };
    // NeMo Gym's name for why the reward is what it is. The rollout is scored all the same.
    const verdict = (reward: number, failure_reason: string, more?: Fields): Verdict => ({
      ...found,
      ...more,
      reward,
      failure_reason,
    });
    const [wanted, parsed] = [parseOr(task.expected_answer) as Batch, parseOr(answer)];
    if (!isObject(parsed)) return verdict(0, 'model_output_invalid');
    if (misfitOf(parsed, task.metadata.harness))
      return verdict(0, 'schema_check_failed', { schema_check_passed: false });
    const given = parsed as unknown as Batch;
    Object.assign(found, {
      parsed_output: parsed,
      schema_check_passed: true,
      task_complete_check_passed: isComplete(given) === isComplete(wanted),
    });
    if (!found.task_complete_check_passed) return verdict(0, 'task_complete_check_failed');

    if (config.enable_string_similarity) {
      const similarity_score = likeness(wanted, given);
      const string_similarity_passed = similarity_score >= (task.threshold ?? config.string_similarity_threshold);
      Object.assign(found, { similarity_score, string_similarity_passed });
      if (string_similarity_passed) return verdict(1, 'none');
      if (!judge) return verdict(0, 'string_similarity_below_threshold');
    }
    if (!judge) return verdict(1, 'none');

    const { jury, same } = judge;
    const shown = { expected_answer: task.expected_answer, generated_answer: answer };
    const rulings = [await jury.ask(same, shown, call)];
    if (rulings[0]?.label === 0 && config.check_twice_swap)
      rulings.push(await jury.askSwapped(same, shown, 'expected_answer', call));
    const judge_passed = rulings.every(({ label }) => label === 0);
    const judged = { judge_passed, judge_evaluations: rulings.map((ruling) => evaluationOf(ruling, same.labels.all)) };
    if (judge_passed) return verdict(1, 'none', judged);
    return verdict(rulings[1]?.label === 1 ? config.reward_if_swap_fails : 0, 'judge_not_equivalent', judged);
  },

  goldAnswer: (task) => task.expected_answer,
});
