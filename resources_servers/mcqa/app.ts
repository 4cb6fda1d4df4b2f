import { BadRow, defineResourcesServer, highestK, Nullable, passRates, type Static, Type } from 'ng-gym';
import { compilePattern, patternProblem } from 'ng-gym/toolkit';
import { Config } from './config.ts';
import { extractLetter, MODES, type Rules } from './extract.ts';
import { isLetter, optionsOf } from './options.ts';
import { SHAPES } from './shapes.ts';

const Task = Type.Object({
  options: Nullable(Type.Array(Type.Record(Type.String(), Type.Union([Type.String(), Type.Null()])))),
  expected_answer: Type.String(),
  grading_mode: Nullable(Type.Enum(MODES)),
  template_metadata: Nullable(
    Type.Object({
      output_regex: Nullable(Type.Union([Type.String(), Type.Array(Type.String())])),
      answer_prefix: Nullable(Type.String()),
    }),
  ),
});
type Task = Static<typeof Task>;

/** The Arabic, Bengali and full-width letters that count as the first four. */
const FOREIGN_LETTERS: Readonly<Record<string, string>> = { A: 'أঅＡ', B: 'بবＢ', C: 'جডＣ', D: 'دঢＤ' };

const goldOf = (task: Task): string => task.expected_answer.trim().toUpperCase();

const rulesOf = (task: Task, config: Config): Rules => ({
  mode: config.grading_mode ?? task.grading_mode ?? 'strict_single_letter_boxed',
  options: optionsOf(task.options),
  patterns: [task.template_metadata?.output_regex ?? []].flat().filter(Boolean),
  prefix: task.template_metadata?.answer_prefix ?? undefined,
});

/** Why a reply has no answer, with the mode that would find one if another does. */
function whyNone(answer: string, rules: Rules): string {
  if (answer === '') return 'no answer: the reply is empty';
  const other = MODES.toReversed().find((mode) => mode !== rules.mode && extractLetter(answer, { ...rules, mode }));
  const fix = other ? `; grading_mode: ${other} finds one` : '';
  return `no answer: ${rules.mode} finds no single option's letter${fix}`;
}

export default defineResourcesServer({
  description: 'Multiple-choice questions, scored by the letter that the reply commits to',
  config: Config,
  task: Task,
  shapes: SHAPES,

  checkTask(task, { config }) {
    const { options, patterns } = rulesOf(task, config);
    const problem = patterns.map((pattern) => patternProblem(pattern, 'i')).find(Boolean);
    if (problem) throw new BadRow(`template_metadata.output_regex ${problem}`);
    if (options.size === 0 && patterns.length === 0) {
      throw new BadRow(
        'options is missing or empty; give a list such as ["red", "blue"], or the columns A, B and so on',
      );
    }
    const spellings = [goldOf(task), ...(FOREIGN_LETTERS[goldOf(task)] ?? '')];
    const isCaptured = (pattern: string): boolean =>
      spellings.some((letter) => compilePattern(pattern, 'i').mayCapture(letter));
    if (options.size === 0 && isLetter(goldOf(task)) && !patterns.some(isCaptured)) {
      throw new BadRow(
        `template_metadata.output_regex cannot capture the gold ${goldOf(task)}; widen it, or add options`,
      );
    }
    if (options.size > 0 ? options.has(goldOf(task)) : isLetter(goldOf(task))) return;
    const letters = [...options.keys()].join(', ') || 'one letter';
    throw new BadRow(
      `expected_answer ${JSON.stringify(task.expected_answer)} is not among the options; give ${letters}`,
    );
  },

  verify({ task, answer, config }) {
    const rules = rulesOf(task, config);
    const extracted_answer = extractLetter(answer, rules);
    const verdict = {
      reward: Number(extracted_answer === goldOf(task)),
      expected_answer: goldOf(task),
      extracted_answer,
    };
    return extracted_answer === null ? { ...verdict, reason: whyNone(answer, rules) } : verdict;
  },

  goldAnswer(task, config) {
    const gold = goldOf(task);
    const forms = [`\\boxed{${gold}}`, `Answer: ${gold}`, `The answer is ${gold}`, gold];
    return forms.find((form) => extractLetter(form, rulesOf(task, config)) === gold);
  },

  metrics(tasks) {
    const metrics = passRates(tasks, { answerKey: 'extracted_answer' });
    const key = [
      ...highestK(metrics, 'pass@1[avg-of-{k}]'),
      ...highestK(metrics, 'pass@{k}', (score) => score === 'no_answer'),
      ...highestK(metrics, 'majority@{k}', (score) => score === 'accuracy'),
      'pass@1/accuracy',
    ];
    return { metrics, key };
  },
});
