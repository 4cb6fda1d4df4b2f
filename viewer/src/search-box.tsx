import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useKeys } from './hooks.ts';
import { filtered, go, replace } from './route.ts';

const TYPING_MS = 200;

/** Each phrase is one step of the history, however many keys it took. */
export function SearchBox({ query }: { readonly query: URLSearchParams }): VNode {
  const text = query.get('q') ?? '';
  const box = useRef<HTMLInputElement>(null);
  const timer = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  /** What this box last put in the address, while the reader is still at it. */
  const sent = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    if (text === sent.current || !box.current) return;
    clearTimeout(timer.current);
    sent.current = undefined;
    box.current.value = text;
  }, [text]);
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  useKeys({ '/': () => box.current?.focus() });
  const search = (value: string): void => {
    const last = sent.current;
    const goesOn = last && value && (value.startsWith(last) || last.startsWith(value));
    sent.current = value;
    (goesOn ? replace : go)(filtered({ q: value }));
  };
  return (
    <input
      ref={box}
      type="search"
      aria-label="Search"
      placeholder="Search prompts, answers and verdicts"
      onInput={({ currentTarget: { value } }) => {
        clearTimeout(timer.current);
        timer.current = setTimeout(search, TYPING_MS, value);
      }}
      onFocus={() => {
        sent.current = undefined;
      }}
      onKeyDown={({ key, currentTarget }) => (key === 'Escape' || key === 'Enter') && currentTarget.blur()}
    />
  );
}
