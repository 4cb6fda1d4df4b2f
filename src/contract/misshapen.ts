import { BadRow } from './failure.ts';

/** One way in which a value breaks its schema, in the shape of FastAPI's 422 details. */
export interface SchemaProblem {
  readonly type: string;
  readonly loc: readonly (string | number)[];
  readonly msg: string;
}

/** Problems as one line, such as `rubric.0.question is missing; add it`. */
export function formatProblems(problems: readonly SchemaProblem[], whole = 'the value'): string {
  const lines = problems.slice(0, 5).map(({ loc, msg }) => `${loc.join('.') || whole} ${msg}`);
  if (problems.length > 5) lines.push(`And ${problems.length - 5} more`);
  return lines.map((line, at) => (at === lines.length - 1 || line.endsWith('?') ? line : `${line}.`)).join(' ');
}

/**
 * A row, or a request, that breaks a schema. Over HTTP it is a 422.
 * @example throw new Misshapen([{ type: 'length', loc: ['labels'], msg: 'must be as long as texts' }]);
 */
export class Misshapen extends BadRow {
  constructor(
    readonly problems: readonly SchemaProblem[],
    hint = '',
  ) {
    super(formatProblems(problems, 'the row') + hint);
  }
}
