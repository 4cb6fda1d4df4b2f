import type { VNode } from 'preact';
import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import type { TablePage } from '../../src/analysis/viewer/api.ts';
import { count, plural, short } from './format.ts';
import { Found, Phrase } from './found.tsx';
import { useApi, useKeys, useRowKeys } from './hooks.ts';
import { Notices, Reward, Step } from './parts.tsx';
import { usePlace } from './place.ts';
import { address, changed, filtered, go, hasFilters, link, NO_FILTERS, tableQuery } from './route.ts';
import { SearchBox } from './search-box.tsx';

type Query = { readonly query: URLSearchParams };

type Options = readonly (readonly [value: string, text: string])[];
/** What a run's rollouts are grouped by. An environment's value is its agent. */
type Groups = { readonly axes: readonly string[]; readonly environments: Options };

const SEEN_CHARACTERS = 40;
const STATUSES = [
  ['All', null],
  ['Scored', 'scored'],
  ['Failed', 'failed'],
] as const;

const MARKS: Options = [
  ['any', 'Marked'],
  ['right', 'Marked right'],
  ['wrong', 'Marked wrong'],
  ['none', 'Unmarked'],
];

function Choice({
  query,
  name,
  label,
  all,
  options,
}: Query & {
  readonly name: string;
  readonly label: string;
  readonly all: string;
  readonly options: Options;
}): VNode | null {
  if (options.length === 0) return null;
  return (
    <select
      aria-label={label}
      value={query.get(name) ?? ''}
      onChange={({ currentTarget }) => go(filtered({ [name]: currentTarget.value }))}
    >
      {[['', all], ...options].map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

function Filters({ query, axes, environments }: Query & Groups): VNode {
  const [min, max] = ['min', 'max'].map((name) => (query.has(name) ? short(Number(query.get(name))) : '…'));
  const chips = [
    (query.has('min') || query.has('max')) && `reward ${min === max ? min : `${min} to ${max}`}`,
    query.has('task') && `task ${query.get('task')}`,
    query.get('kind'),
  ].filter(Boolean);
  return (
    <>
      <SearchBox query={query} />
      <span class="segments">
        {STATUSES.map(([name, status]) => (
          <a
            key={name}
            href={filtered({ status, kind: null, min: null, max: null })}
            aria-current={query.get('status') === status}
          >
            {name}
          </a>
        ))}
      </span>
      <Choice query={query} name="agent" label="Environment" all="Every environment" options={environments} />
      <Choice query={query} name="axis" label="Axis" all="Every axis" options={axes.map((axis) => [axis, axis])} />
      <Choice query={query} name="mark" label="Marks" all="Marked or not" options={MARKS} />
      {chips.map((chip) => (
        <span class="tag" key={chip}>
          {chip}
        </span>
      ))}
      {hasFilters(query) && (
        <a class="quiet" href={filtered(NO_FILTERS)}>
          Clear
        </a>
      )}
    </>
  );
}

function Sortable({ name, by, query }: Query & { readonly name: string; readonly by: string }): VNode {
  const order = query.get('sort') === by ? 'ascending' : query.get('sort') === `-${by}` ? 'descending' : undefined;
  const next = order === 'ascending' ? `-${by}` : order ? null : by;
  return (
    <th class={by} aria-sort={order}>
      <a href={filtered({ sort: next })}>{name}</a>
    </th>
  );
}

function Row({
  row,
  href,
  axes,
  environments,
}: Groups & { readonly row: TablePage['rows'][number]; readonly href: string }): VNode {
  const phrase = useContext(Phrase);
  const environment = environments.find(([agent]) => agent === row.agent)?.[1];
  // A preview is clipped, so only a match near its start is sure to be seen.
  const inSight = [row.prompt, row.failure ? '' : row.answer].some((text) =>
    phrase?.test(text.slice(0, SEEN_CHARACTERS)),
  );
  return (
    <tr>
      <td>
        <a class="row-link" href={href} data-row={row.key}>
          {row.id ?? `Task ${row.task}`}
        </a>
        <small>{[environment, `rollout ${row.repeat}`].filter(Boolean).join(' · ')}</small>
      </td>
      <td>
        <Reward value={row.reward} />
      </td>
      <td>
        <span class="clipped">
          <Found text={row.prompt} />
        </span>
        {row.failure ? (
          <small class="warned">
            {row.failure.kind}: {row.failure.reason}
          </small>
        ) : (
          <small>
            {row.stop && <span class="tag">{row.stop}</span>}{' '}
            {row.answer ? <Found text={row.answer} /> : <i>no answer in words</i>}
          </small>
        )}
        {row.match && !inSight && (
          <small class="match">
            <span class="tag">{row.match.where}</span> <Found text={row.match.text} />
          </small>
        )}
      </td>
      <td class="mark">{row.mark && <span class={`pill ${row.mark}`}>{row.mark}</span>}</td>
      {axes.length > 0 && (
        <td class="axis">
          <small>{row.axis}</small>
        </td>
      )}
      <td class="tokens muted">{row.tokens === null ? '' : count(row.tokens)}</td>
    </tr>
  );
}

interface TableProps extends Query, Groups {
  readonly id: string;
  /** Whether all that stands above it has been drawn. */
  readonly settled: boolean;
}

export function Table({ id, query, settled, ...groups }: TableProps): VNode {
  const own = tableQuery(query);
  const { data, error, stale } = useApi<TablePage>(
    address(['runs', id, 'rollouts'], own, { row: query.get('row') }),
    ({ partial }) => (!partial ? 1500 : query.has('q') ? 20 : 500),
  );
  const turn = (by: number): string | null =>
    data && data.page + by >= 1 && data.page + by <= data.pages ? changed({ page: data.page + by }) : null;
  useKeys({ '[': () => go(turn(-1)), ']': () => go(turn(1)) });
  useRowKeys();
  usePlace(query, settled && !stale && Boolean(data?.rows.some(({ key }) => key === query.get('row'))));
  const section = useRef<HTMLElement>(null);
  const lastPage = useRef(data?.page);
  useLayoutEffect(() => {
    const turned = lastPage.current !== undefined && !query.has('row');
    lastPage.current = data?.page;
    if (turned && Number(section.current?.getBoundingClientRect().top) < 0) section.current?.scrollIntoView();
  }, [data?.page]);
  return (
    <section ref={section} class="card flush" aria-label="Rollouts" aria-busy={stale}>
      <div class="toolbar">
        <Filters query={query} {...groups} />
        {data && (
          <span class="muted matches">
            {plural(data.matches, 'rollout')}
            {data.partial && ' so far'}
          </span>
        )}
      </div>
      {!data && <Notices error={error} />}
      <table class="rollouts">
        <thead>
          <tr>
            <Sortable name="Task" by="task" query={query} />
            <Sortable name="Reward" by="reward" query={query} />
            <th>Prompt and answer</th>
            <th class="mark">Mark</th>
            {groups.axes.length > 0 && <th class="axis">Axis</th>}
            <Sortable name="Tokens" by="tokens" query={query} />
          </tr>
        </thead>
        <tbody>
          {data?.rows.map((row) => (
            <Row key={row.key} row={row} href={link(['run', id, row.key], own)} {...groups} />
          ))}
        </tbody>
      </table>
      {data?.matches === 0 && <p class="blank">{data.partial ? 'Looking…' : 'No rollout matches.'}</p>}
      {data && data.pages > 1 && (
        <nav class="toolbar pager" aria-label="Pages">
          <Step href={turn(-1)}>← Previous</Step>
          <span class="muted">
            Page {count(data.page)} of {count(data.pages)}
          </span>
          <Step href={turn(1)}>Next →</Step>
        </nav>
      )}
    </section>
  );
}
