import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

const GONE = 'The viewer does not answer. Is ng view still running?';
const RETRY_MS = 2000;
const PENDING_MS = 200;

/** Undefined while the server has yet to read what was asked for. Throws the server's message. */
export async function request<T>(path: string, init?: RequestInit): Promise<T | undefined> {
  const reply = await fetch(`/api${path}`, init).catch(() => Promise.reject(new Error(GONE)));
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.error?.message ?? reply.statusText);
  return reply.status === 202 ? undefined : body;
}

export interface Loaded<T> {
  /** After the path changes, the last path's until the new one's arrives, so that the page does not flash. */
  readonly data?: T;
  readonly error?: string;
  readonly stale: boolean;
}

/** Loads a path, and again after the milliseconds that `again` gives, if it gives any. */
export function useApi<T>(path: string, again?: (data: T) => number | undefined): Loaded<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: string }>({});
  useLayoutEffect(() => {
    const controller = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const load = async (): Promise<void> => {
      let wait: number | undefined;
      try {
        const data = await request<T>(path, { signal: controller.signal });
        if (controller.signal.aborted) return;
        if (data !== undefined) setState({ path, data });
        wait = data === undefined ? PENDING_MS : again?.(data);
      } catch (error) {
        if (controller.signal.aborted) return;
        const { message } = error as Error;
        setState((last) => ({ path, error: message, data: last.path === path ? last.data : undefined }));
        wait = RETRY_MS;
      }
      if (wait !== undefined) timer = setTimeout(load, document.hidden ? Math.max(wait, RETRY_MS) : wait);
    };
    void load();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [path]);
  return { data: state.data, error: state.error, stale: state.path !== path };
}

/** Binds single keys, except while the user types. */
export function useKeys(bindings: Readonly<Record<string, () => void>>): void {
  const latest = useRef(bindings);
  latest.current = bindings;
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const typing = (event.target as Element).matches('input:not([type=checkbox]), select');
      // Many layouts type a bracket with AltGr, which some systems report as Ctrl and Alt.
      const chord = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState('AltGraph'));
      if (typing || chord || document.querySelector('dialog[open]')) return;
      const action = latest.current[event.key];
      if (!action) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', press);
    return () => removeEventListener('keydown', press);
  }, []);
}

/** `j` and `k` move the focus through the links of the page's rows. */
export function useRowKeys(): void {
  const move = (by: number): void => {
    const links = [...document.querySelectorAll<HTMLElement>('a.row-link')];
    links[Math.max(0, links.indexOf(document.activeElement as HTMLElement) + by)]?.focus();
  };
  useKeys({ j: () => move(1), k: () => move(-1) });
}

export function useTitle(title: string | undefined): void {
  useEffect(() => {
    document.title = title ? `${title} · ng view` : 'ng view';
  }, [title]);
}
