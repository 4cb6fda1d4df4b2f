/** The layouts of multiple-choice files that the server takes. */
import { BadRow, type Columns, type Fields, isObject, type RowContext, type Shape } from 'ng-gym';
import { cellAt, filledColumns, GOLD_COLUMNS, goldIn, headingOf, listIn, promptOf } from 'ng-gym/toolkit';
import type { Config } from './config.ts';
import { type Gold, goldOf, type PlacedGold, placeOf, type Reading, settle } from './gold.ts';
import { inOneColumn, inSeries, type Layout, type Option, optionsInPrompt, rightAndWrong } from './layouts.ts';
import { isLetter } from './options.ts';
import { asQuestion, shuffled } from './question.ts';

type Context = RowContext<Config>;

const GOLDS = [
  ...GOLD_COLUMNS,
  ...['answer_key', 'answer_letter', 'correct', 'correct_option', 'correct_choice', 'label'],
  ...['answer_index', 'answer_idx', 'correct_index', 'cop'],
];

const listOf = (columns: Columns[string] = []): string[] => [columns].flat();
const keyOf = ({ name }: Context): string => `${name}.resources_servers.mcqa.gold_is`;

/** `options` by letter, or a pattern that finds the letter, beside an `expected_answer`. */
const own: Shape<Context> = {
  columns(row) {
    const [[gold], [options]] = [filledColumns(row, ['expected_answer']), filledColumns(row, ['options'])];
    const list = options ? listIn(row[options]) : undefined;
    const isLettered = list?.every((item) => isObject(item) && Object.keys(item).some(isLetter));
    const hasPattern = filledColumns(row, ['template_metadata.output_regex']).length > 0;
    return gold && (isLettered || (hasPattern && !list)) ? { options: options ?? [], gold } : undefined;
  },
  read(row, { options }, { log }) {
    const [first] = row.responses_create_params ? [] : (listIn(row[String(options)]) ?? []);
    const [text] = Object.values(first ?? {}).filter(Boolean);
    if (text && !promptOf(row).includes(String(text)))
      log.warnOnce('a prompt lacks its options; add them, or rename "expected_answer" to "answer" to have them added');
    return row;
  },
};

/** The first of a row's gold columns. Another may say the same in its own way, but not something else. */
function placeIn(golds: readonly Gold[], reading: Reading | undefined, context: Context): number {
  const [first, ...others] = golds as [Gold, ...Gold[]];
  const place = placeOf(first, reading, keyOf(context));
  const rival = others.find(({ places }) => places.size > 0 && ![...places.values()].includes(place));
  if (!rival || headingOf(first.column) === 'expected_answer') return place;
  const choices = [first, rival].map(({ column }) => `'field_map.expected_answer=${column}'`);
  throw new BadRow(`"${first.column}" and "${rival.column}" name different options; add ${choices.join(' or ')}`);
}

/** Options in some layout, and a gold that names one of them. */
function withGold(layout: Layout | undefined): Shape<Context> {
  const columns = (row: Fields): Columns | undefined => {
    const [options, gold] = [layout?.columns(row) ?? [], filledColumns(row, GOLDS)];
    const fits = gold.length > 0 && (layout ? options : optionsOf(row, { options, gold })).length > 0;
    return fits ? { options, gold, prompt: filledColumns(row, ['question.stem']) } : undefined;
  };
  const optionsOf = (row: Fields, found: Columns): Option[] =>
    layout?.options(row, listOf(found.options)) ?? optionsInPrompt(row, cellAt(row, listOf(found.gold)[0] as string));
  const goldsOf = (row: Fields, found: Columns, options: readonly Option[]): Gold[] =>
    listOf(found.gold).map((column) => goldOf(column, cellAt(row, column), options));
  return {
    columns,
    read(record, found, context) {
      const [stem] = listOf(found.prompt);
      const row = stem ? { ...record, prompt: cellAt(record, stem) } : record;
      const options = optionsOf(row, found);
      const reading = context.config.gold_is ?? ((row.gold_is as Reading) || undefined);
      const right = options[placeIn(goldsOf(row, found, options), reading, context)] as Option;
      return asQuestion(row, options, right, context);
    },
    async survey(rows, context) {
      if (context.config.gold_is) return { gold_is: context.config.gold_is };
      const golds: PlacedGold[] = [];
      let likely: Reading | undefined;
      for await (const { place, row } of rows) {
        const found = columns(row) as Columns;
        // Beside choice0, choice1 and so on, a number is that of a column.
        if (/\D0$/.test(listOf(found.options)[0] ?? '')) likely = 'index_from_0';
        try {
          if (!row.gold_is) golds.push({ place, gold: goldsOf(row, found, optionsOf(row, found))[0] as Gold });
        } catch (error) {
          // It is reported when the row is read.
          if (!(error instanceof BadRow)) throw error;
        }
      }
      return settle(golds, likely, keyOf(context));
    },
  };
}

/** The right answer would always be A, so the options are shuffled. */
const shuffling: Shape<Context> = {
  columns(row) {
    const options = rightAndWrong.columns(row);
    return options[0] ? { options, gold: options[0] } : undefined;
  },
  read(row, found, context) {
    const [right, ...wrong] = rightAndWrong.options(row, listOf(found.options)) as [Option, ...Option[]];
    // A wrong option that reads as the right one would cost a right reply its reward.
    const options = [right, ...wrong.filter(({ text }) => text !== right.text)];
    return asQuestion(row, shuffled(row, options, context.config.shuffle_seed), right, context);
  },
};

export const SHAPES: readonly Shape<Context>[] = [
  own,
  // MMLU and MMLU-Pro, and ARC on the hub or as AI2 released it.
  withGold(inOneColumn('options', 'choices', 'question.choices', 'answer_choices', 'endings')),
  // GPQA, SciQ.
  shuffling,
  // MMLU's tables, and most sheets.
  withGold(inSeries),
  // BBH.
  withGold(undefined),
  {
    columns: goldIn(GOLDS.filter((name) => name !== 'expected_answer')),
    read() {
      throw new BadRow(
        'the row has no options; list them in "choices" or in columns A, B and so on, or for a free answer use math or equivalence_llm_judge',
      );
    },
  },
];
