/** Marks the phrase that was searched for, wherever a text is shown. */
import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';

export const Phrase = createContext<RegExp | undefined>(undefined);

export const marked = (text: string, phrase: RegExp | undefined): ComponentChildren =>
  phrase
    ? text
        .split(new RegExp(`(${phrase.source})`, phrase.flags))
        .map((part, at) => (at % 2 ? <mark key={at}>{part}</mark> : part))
    : text;

export function Found({ text }: { readonly text: string }): VNode {
  return <>{marked(text, useContext(Phrase))}</>;
}

/** Unfolds whatever hides a match, and brings the first into view. */
export function revealMatches(): void {
  const marks = [...document.querySelectorAll('.rollout mark, .failure mark')];
  for (const details of document.querySelectorAll<HTMLDetailsElement>('details:has(mark):not(.boilerplate)'))
    details.open = true;
  marks[0]?.scrollIntoView({ block: 'nearest' });
}
