/** All of a view's state is in the address, so that any view can be linked to. */
import { useEffect, useState } from 'preact/hooks';

export interface Route {
  readonly path: readonly string[];
  readonly query: URLSearchParams;
}

export type Changes = Readonly<Record<string, string | number | null>>;

const FILTERS = ['q', 'status', 'kind', 'axis', 'task', 'agent', 'mark', 'min', 'max'];

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function current(): Route {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  return { path: path.split('/').filter(Boolean).map(decoded), query: new URLSearchParams(query.join('?')) };
}

/** A path and a query as text. A change to null or to nothing removes its key. */
export function address(path: readonly string[], query?: URLSearchParams, changes: Changes = {}): string {
  const next = new URLSearchParams(query);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === '') next.delete(name);
    else next.set(name, String(value));
  }
  const encoded = path.map((part) => encodeURIComponent(part.toWellFormed()).replaceAll('%3A', ':'));
  return `/${encoded.join('/')}${next.size > 0 ? `?${next}` : ''}`;
}

export const link = (...parts: Parameters<typeof address>): string => `#${address(...parts)}`;

/** A link to the present view with some of its query changed. It leaves the reader's row behind. */
export function changed(changes: Changes): string {
  const { path, query } = current();
  return link(path, query, { row: null, ...changes });
}

/** The same for a filter, which starts the table from its first page. */
export const filtered = (changes: Changes): string => changed({ page: null, ...changes });

export const NO_FILTERS: Changes = Object.fromEntries(FILTERS.map((name) => [name, null]));
export const hasFilters = (query: URLSearchParams): boolean => FILTERS.some((name) => query.has(name));

/** The part of a query that says what the table holds. */
export const tableQuery = (query: URLSearchParams): URLSearchParams =>
  new URLSearchParams([...query].filter(([name]) => [...FILTERS, 'sort', 'page'].includes(name)));

export function go(href: string | null | undefined): void {
  if (href) location.hash = href;
}

/** Goes there without adding a step to the history. */
export const replace = (href: string): void => location.replace(href);

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = (): void => setRoute(current());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return route;
}
