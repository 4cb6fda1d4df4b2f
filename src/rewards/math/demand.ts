/** The checks on a row's gold that the math servers make before any model call. */
import { BadRow } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { isFromSemicolonSheet } from '../../support/sheet.ts';
import { bareGold, checkPlaceholder, type GoldOptions, readGold } from './gold.ts';
import { goldWarning, gradeMath } from './grade.ts';

export interface GoldContext extends GoldOptions {
  readonly row: object;
  readonly log: Log;
  /** A judge decides where the grader cannot read the gold. */
  readonly judged?: boolean;
}

function unwinnable(gold: string, options: GoldOptions): string | undefined {
  const reading = readGold(gold, options);
  if (reading.problem !== undefined) return `cannot be read: ${reading.problem}`;
  if (reading.node.kind === 'number') return undefined;
  const { reward, reason } = gradeMath(`\\boxed{${reading.text}}`, gold, options);
  return reward === 1 ? undefined : `would not earn 1 as a reply (${reason})`;
}

/** Throws `BadRow` for a gold that is missing, that could mean two numbers, or that would not earn 1 as a reply. */
export function demandGold(gold: string, { row, log, judged, decimalMark }: GoldContext): void {
  const bad = (problem: string): BadRow =>
    new BadRow(`the gold answer ${JSON.stringify(gold.slice(0, 200))} ${problem}`);
  const placeholder = checkPlaceholder(gold);
  if (placeholder) {
    throw bad(
      `cannot be read: ${placeholder}; give the answer, or remove the row. If these words are the answer, write \\text{…}`,
    );
  }
  if (!decimalMark && gold.match(/\d[.,]\d/)) {
    const [withPoint, withComma] = [bareGold(gold), bareGold(gold, { decimalMark: 'comma' })];
    if (isFromSemicolonSheet(row) && withPoint !== withComma) {
      throw bad(
        `is in a sheet with semicolons, which may write decimal commas and mean ${withComma}; ` +
          "set the server's decimal_mark: comma if it does, or decimal_mark: point if not",
      );
    }
    const warning = goldWarning(withPoint);
    if (warning) log.warnOnce(`${warning}. If every gold has a decimal comma, set the server's decimal_mark: comma`);
  }
  const problem = judged ? undefined : unwinnable(gold, { decimalMark });
  if (problem) throw bad(`${problem}; write the answer alone, as bare LaTeX with any words in \\text{…}`);
}
