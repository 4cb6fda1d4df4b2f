/** The layouts of files that the server takes. */
import type { Columns, Fields, RowContext, Shape } from 'ng-gym';
import {
  askingForBox,
  filledColumns,
  GOLD_COLUMNS,
  goldIn,
  optionsColumnOf,
  plainGoldIn,
  promptOf,
  withClosing,
  withGold,
} from 'ng-gym/toolkit';
import { type Config, isChoice } from './config.ts';

/** A gold that the server reads where it is. A list, even one that a cell spells, is none. */
const plainIn =
  (...names: string[]) =>
  (row: Fields): Columns | undefined => {
    const gold = filledColumns(row, names).find((column) => typeof row[column] !== 'object');
    return gold ? { gold } : undefined;
  };

const solutionIn = plainIn('solution');

export const SHAPES: readonly Shape<RowContext<Config>>[] = [
  {
    columns: plainGoldIn('ground_truth', 'expected_answer'),
    read(row, _columns, { log }) {
      const options = row.responses_create_params ? undefined : optionsColumnOf(row);
      if (options) log.warnOnce(`"${options}" is not shown to the policy; for multiple choice, use mcqa`);
      return row;
    },
  },
  // GSM8K, AIME, MATH-500.
  { columns: plainIn('answer') },
  // verl's Parquet, BBH, OlympiadBench, and a gold that is a list of one.
  {
    columns: goldIn(GOLD_COLUMNS),
    read(record, columns, { config, log }) {
      const row = withGold(record, columns, 'ground_truth');
      // A conversation was written for its task, and the grader needs no box. A row like MATH's is asked as MATH's are.
      const isWritten = Array.isArray(row.prompt ?? row.messages) && !config.require_boxed;
      if (row.responses_create_params || isWritten || solutionIn(row)) return row;
      if (!isChoice(config)) return askingForBox(row, log);
      return promptOf(row).includes('Answer:')
        ? row
        : withClosing(row, 'End with "Answer:" and the letter of your answer.');
    },
  },
  // MATH.
  { columns: solutionIn },
];
