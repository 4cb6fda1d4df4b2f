import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Listed, TablePage } from '../../src/analysis/viewer/api.ts';
import { count, plural, short } from './format.ts';
import { useApi, useKeys, useRowKeys } from './hooks.ts';
import { Notices, Reward, Step } from './parts.tsx';
import { address, changed, filtered, go, hasFilters, link, NO_FILTERS, replace, tableQuery } from './route.ts';

type Query = { readonly query: URLSearchParams };

const TYPING_MS = 200;
const STATUSES = [
  ['All', null],
  ['Scored', 'scored'],
  ['Failed', 'failed'],
] as const;

function SearchBox({ text }: { readonly text: string }): VNode {
  const box = useRef<HTMLInputElement>(null);
  const timer = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  useEffect(() => {
    if (box.current && document.activeElement !== box.current) box.current.value = text;
  }, [text]);
  useEffect(() => () => clearTimeout(timer.current), []);
  useKeys({ '/': () => box.current?.focus() });
  return (
    <input
      ref={box}
      type="search"
      aria-label="Search"
      placeholder="Search prompts, answers and verdicts"
      onInput={({ currentTarget: { value } }) => {
        clearTimeout(timer.current);
        timer.current = setTimeout(() => replace(filtered({ q: value })), TYPING_MS);
      }}
      onKeyDown={({ key, currentTarget }) => (key === 'Escape' || key === 'Enter') && currentTarget.blur()}
    />
  );
}

function Filters({ query, axes }: Query & { readonly axes: readonly string[] }): VNode {
  const [min, max] = ['min', 'max'].map((name) => (query.has(name) ? short(Number(query.get(name))) : '…'));
  const chips = [
    (query.has('min') || query.has('max')) && `reward ${min === max ? min : `${min} to ${max}`}`,
    query.has('task') && `task ${query.get('task')}`,
    query.get('kind'),
  ].filter(Boolean);
  return (
    <>
      <SearchBox text={query.get('q') ?? ''} />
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
      {axes.length > 0 && (
        <select
          aria-label="Axis"
          value={query.get('axis') ?? ''}
          onChange={({ currentTarget }) => go(filtered({ axis: currentTarget.value }))}
        >
          <option value="">Every axis</option>
          {axes.map((axis) => (
            <option key={axis} value={axis}>
              {axis}
            </option>
          ))}
        </select>
      )}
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
  withAxis,
}: {
  readonly row: Listed;
  readonly href: string;
  readonly withAxis: boolean;
}): VNode {
  return (
    <tr>
      <td>
        <a class="row-link" href={href}>
          {row.id ?? `Task ${row.task}`}
        </a>
        <small>rollout {row.repeat}</small>
      </td>
      <td>
        <Reward value={row.reward} />
      </td>
      <td>
        <span class="clipped">{row.prompt}</span>
        {row.failure ? (
          <small class="warned">
            {row.failure.kind}: {row.failure.reason}
          </small>
        ) : (
          <small>
            {row.stop && <span class="tag">{row.stop}</span>} {row.answer || <i>no answer in words</i>}
          </small>
        )}
      </td>
      {withAxis && (
        <td class="muted">
          <small>{row.axis}</small>
        </td>
      )}
      <td class="number muted">{row.tokens === null ? '' : count(row.tokens)}</td>
    </tr>
  );
}

export function Table({ id, query, axes }: Query & { readonly id: string; readonly axes: readonly string[] }): VNode {
  const own = tableQuery(query);
  const { data, error, stale } = useApi<TablePage>(address(['runs', id, 'rollouts'], own), ({ partial }) =>
    !partial ? 1500 : query.has('q') ? 20 : 500,
  );
  const turn = (by: number): string | null =>
    data && data.page + by >= 1 && data.page + by <= data.pages ? changed({ page: data.page + by }) : null;
  useKeys({ '[': () => go(turn(-1)), ']': () => go(turn(1)) });
  useRowKeys();
  return (
    <section class="card flush" aria-label="Rollouts" aria-busy={stale}>
      <div class="toolbar">
        <Filters query={query} axes={axes} />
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
            {axes.length > 0 && <th class="axis">Axis</th>}
            <Sortable name="Tokens" by="tokens" query={query} />
          </tr>
        </thead>
        <tbody>
          {data?.rows.map((row) => (
            <Row key={row.key} row={row} href={link(['run', id, row.key], own)} withAxis={axes.length > 0} />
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
