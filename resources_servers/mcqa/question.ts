/** Makes a lettered question, in the server's own shape, of a row's options. */
import { createHash } from 'node:crypto';
import { BadRow, type Fields, type RowContext } from 'ng-gym';
import { promptOf, warnOfPassage, withClosing } from 'ng-gym/toolkit';
import type { Config } from './config.ts';
import { letterAt, letteredIn, type Option } from './layouts.ts';

const MOST_OPTIONS = 26;

/** An order that rests on the seed and the texts alone, so a question has the same one in any file and on any machine. */
export function shuffled(row: Fields, options: readonly Option[], seed: number): Option[] {
  // Not the whole request, which may have the options in it by now.
  const question = promptOf({ ...row, responses_create_params: undefined }) || promptOf(row).trim().split('\n\n')[0];
  const rank = ({ text }: Option): Buffer =>
    createHash('sha1')
      .update(JSON.stringify([seed, question?.replace(/\s+/g, ' ').trim(), text.replace(/\s+/g, ' ')]))
      .digest();
  return options.toSorted((a, b) => rank(a).compare(rank(b)));
}

function formatFor(mode: unknown): string {
  return String(mode).startsWith('lenient_answer_colon')
    ? 'End with a line that has "Answer:" and then the letter of your answer.'
    : 'Put the letter of your answer in \\boxed{}.';
}

/** Whether the prompt shows the options under these letters already. Throws if it shows them under others. */
function isListed(prompt: string, lettered: readonly Required<Option>[]): boolean {
  const shows = ({ label, text }: Required<Option>): boolean =>
    ['. ', ') ', ': ', ')'].some((mark) => prompt.includes(label + mark + text));
  if (lettered.every(shows)) return true;
  const texts = letteredIn(prompt).map(({ text }) => text);
  if (!lettered.every(({ text }) => texts.includes(text))) return false;
  throw new BadRow('the prompt gives the options other letters than they have here; leave them out of the prompt');
}

/** The row with `options`, its gold's letter, and a prompt that shows the options and says how to answer. */
export function asQuestion(
  row: Fields,
  options: readonly Option[],
  right: Option,
  { config, log }: RowContext<Config>,
): Fields {
  if (options.length > MOST_OPTIONS)
    throw new BadRow(`the row has ${options.length} options; give at most ${MOST_OPTIONS}`);
  const keepsLabels = options.every(({ label = '' }) => /^[a-z]$/i.test(label));
  const letterOf = (option: Option): string =>
    keepsLabels ? String(option.label).toUpperCase() : letterAt(options.indexOf(option));
  const lettered = options.filter(({ text }) => text).map((option) => ({ label: letterOf(option), text: option.text }));
  if (new Set(lettered.map(({ label }) => label)).size < lettered.length) {
    throw new BadRow('two options have the same label; give each its own');
  }
  if (lettered.length === 1)
    log.warnOnce('a question has only one option, so any letter that the policy can choose is right');
  warnOfPassage(row, log);
  // A box, an "Answer:" and an "answer is" all commit to an option, so a habit of the model's costs it nothing.
  const grading_mode = row.grading_mode || 'lenient_any';
  const own = {
    ...row,
    options: lettered.map(({ label, text }) => ({ [label]: text })),
    expected_answer: letterOf(right),
    grading_mode,
  };
  const format = formatFor(config.grading_mode ?? grading_mode);
  if (isListed(promptOf(row), lettered)) return row.responses_create_params ? own : withClosing(own, format);
  return withClosing(own, `${lettered.map(({ label, text }) => `${label}. ${text}`).join('\n')}\n\n${format}`);
}
