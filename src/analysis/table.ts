/** A run that was saved as a table, perhaps by way of a spreadsheet. */
import type { Fields } from '../contract/wire.ts';
import { plainName } from './fields.ts';

export const isTable = (path: string): boolean => /\.(?:csv|tsv|tab)(?:\.gz)?$/i.test(path);

/** The columns that the figures rest on, by the names that a table, our own CSV among them, may give them. */
const COLUMNS = new Map([
  ...['reward', 'mask_sample', 'failure_kind', 'failure_reason', 'id', 'axis'].map((name) => [name, name] as const),
  ...['task_index', 'rollout_index'].flatMap((name) =>
    [name, `_ng_${name}`].map((key) => [key, `_ng_${name}`] as const),
  ),
]);

/** A table's row as a run would hold it. Undefined for the line of totals under a spreadsheet. */
export function fromTable(record: Fields): Fields | undefined {
  if (/^(?:grand )?(?:totals?|sum|mean|average):?$/i.test(String(Object.values(record)[0]).trim())) return undefined;
  const nameOf = (key: string): string => {
    const name = COLUMNS.get(plainName(key));
    return name && !(name in record) ? name : key;
  };
  const row = Object.fromEntries(Object.entries(record).map(([key, value]) => [nameOf(key), value]));
  // A decimal comma. Before three digits it could be a thousands separator, unless it follows a lone 0.
  const reward = typeof row.reward === 'string' && row.reward.normalize('NFKC').trim();
  return reward ? { ...row, reward: reward.replace(/^(-?0(?=,)|-?\d+(?!,\d{3}$)),(\d+)$/, '$1.$2') } : row;
}
