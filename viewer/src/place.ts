/** Keeps the reader's place in a list. The address holds it, as `row`: the `data-row` of the link that was followed. */
import { useLayoutEffect } from 'preact/hooks';
import { changed } from './route.ts';

/** Notes the row in the address that is being left, so that Back finds it there. */
export function notePlace({ target }: MouseEvent): void {
  const row = (target as Element).closest<HTMLElement>('a[data-row]')?.dataset.row;
  if (row !== undefined) history.replaceState(null, '', changed({ row }));
}

/** Goes to that row once the list, and all above it, is `ready`. */
export function usePlace(query: URLSearchParams, ready: boolean): void {
  const row = query.get('row');
  useLayoutEffect(() => {
    const link = ready && row !== null && document.querySelector<HTMLElement>(`a[data-row="${CSS.escape(row)}"]`);
    if (!link) return;
    link.focus({ preventScroll: true });
    link.scrollIntoView({ block: 'center' });
  }, [row, ready]);
}
