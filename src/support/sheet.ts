/** What a spreadsheet leaves in a row. */

/** A symbol, so that it follows a row through every spread, and reaches no file, hash or request. */
const SEMICOLON_SHEET = Symbol.for('ng-gym.semicolon-sheet');

/** Notes that a row's cells were parted by semicolons, which spreadsheets do where `2,5` means 2.5. */
export const markSemicolonSheet = <T extends object>(row: T): T => Object.assign(row, { [SEMICOLON_SHEET]: true });

/** Whether a row came from a table with semicolons, and so may write numbers with a decimal comma. */
export const isFromSemicolonSheet = (row: object): boolean => SEMICOLON_SHEET in row;

/**
 * Whether a text is what a spreadsheet, in any language, or pandas writes in place of a value that it lacks.
 * @example isSheetError('#DIV/0!') // true
 */
export const isSheetError = (text: string): boolean =>
  /^(?:#[¡¿]?\p{Lu}[\p{Lu}\d/_]{1,15}[!?]|#N\/?[ADV]|#{3,}|Err:\d{3}|-?(?:NaN|nan)|NaT|<NA>)$/u.test(text.trim());
