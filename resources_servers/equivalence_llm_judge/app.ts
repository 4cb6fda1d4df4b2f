import { BadRow, type Fields, isObject, lastUserText, Nullable, stringifyJson, Type } from 'ng-gym';
import {
  compilePattern,
  defineJudgeServer,
  demandPrompt,
  evaluationOf,
  GOLD_COLUMNS,
  goldIn,
  isSheetError,
  lengthOf,
  noteOwnPrompt,
  patternProblem,
  plainGoldIn,
  type Ruling,
  withGold,
} from 'ng-gym/toolkit';
import { Config, checkConfig } from './config.ts';
import { promptOf } from './prompt.ts';

/** The first group with text in the last match, or else that match. Without a match, all the text. */
function extract(text: string, pattern: string | null | undefined): string {
  const match = pattern ? compilePattern(pattern, 'ms').findAll(text).at(-1) : undefined;
  return (match?.groups.find((group) => group?.trim()) ?? match?.text ?? text).trim();
}

export default defineJudgeServer({
  description: 'Short answers, which a judge compares with a reference',
  config: Config,
  checkConfig,
  task: Type.Object({
    expected_answer: Type.String(),
    template_metadata: Nullable(Type.Object({ output_regex: Nullable(Type.String()) })),
  }),
  shapes: [
    { columns: (row) => plainGoldIn('expected_answer')(row) ?? goldIn(['metadata.expected_answer'])(row) },
    // BBH, SimpleQA, verl's Parquet.
    { columns: goldIn(GOLD_COLUMNS), read: (row, columns) => withGold(row, columns, 'expected_answer') },
  ],

  prepare(row) {
    const nested = isObject(row.metadata) ? row.metadata.expected_answer : undefined;
    return row.expected_answer || nested === undefined || nested === null
      ? row
      : { ...row, expected_answer: typeof nested === 'object' ? stringifyJson(nested) : String(nested) };
  },

  checkTask({ expected_answer, template_metadata, responses_create_params }, context) {
    const { config } = context;
    if (expected_answer.trim() === '') throw new BadRow('expected_answer is empty; give the reference answer');
    if (isSheetError(expected_answer)) {
      throw new BadRow(
        `expected_answer "${expected_answer}" stands for a missing value; give the answer, in quotes if it is this`,
      );
    }
    if (config.max_answer_chars && lengthOf(expected_answer.trim()) > config.max_answer_chars) {
      throw new BadRow(
        'expected_answer is longer than max_answer_chars, so as a reply it would score 0; raise that key',
      );
    }
    const question = lastUserText(responses_create_params).trim();
    if (question === '' && promptOf(context).template.names.has('question')) demandPrompt(question);
    const problem = config.use_per_record_regex && patternProblem(template_metadata?.output_regex ?? '', 'ms');
    if (problem) throw new BadRow(`template_metadata.output_regex ${problem}`);
  },

  questions(context) {
    const prompt = promptOf(context);
    if (prompt.builtIn) noteOwnPrompt(context);
    return { prompt };
  },

  async verify({ task, answer, config, state: { jury, prompt }, call }) {
    const judge_evaluations: Fields[] = [];
    if (answer === '') return { reward: 0, judge_evaluations, reason: 'empty_final_answer' };
    if (config.max_answer_chars && lengthOf(answer) > config.max_answer_chars) {
      return { reward: 0, judge_evaluations, reason: 'final_answer_too_long' };
    }
    const question = extract(lastUserText(task.responses_create_params).trim(), config.question_extract_regex);
    const agrees = (ruling: Ruling): boolean => {
      judge_evaluations.push(evaluationOf(ruling, prompt.labels.all));
      return ruling.label === 0;
    };

    const gold = task.expected_answer;
    const rowPattern = config.use_per_record_regex ? task.template_metadata?.output_regex : undefined;
    // A long gold is judged once, against the whole answer.
    const whole = Boolean(rowPattern) && lengthOf(gold) > (config.extraction_length_threshold ?? Infinity);
    const given = whole ? answer : extract(answer, rowPattern || config.response_extract_regex);
    const shown = { question, expected_answer: gold, generated_answer: given };
    let reward = 0;
    if (given !== '' && agrees(await jury.ask(prompt, shown, call))) {
      const holds =
        whole || !config.check_twice_swap || agrees(await jury.askSwapped(prompt, shown, 'expected_answer', call));
      reward = holds ? 1 : config.reward_if_swap_fails;
    } else if (rowPattern && !whole && config.check_full_generation_on_fail) {
      const ruling = await jury.ask(prompt, { ...shown, generated_answer: answer }, call);
      reward = agrees(ruling) ? config.reward_if_full_generation_succeeds : 0;
    }
    return { reward, judge_evaluations };
  },

  goldAnswer: (task) => task.expected_answer,
});
