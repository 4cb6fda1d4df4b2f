/** Text from a row: typeset, as code, or as it was written. */
import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useMemo, useState } from 'preact/hooks';
import { foldOf } from './fold.ts';
import { count } from './format.ts';
import { marked, Phrase } from './found.tsx';

type Typesetter = typeof import('./typeset/markdown.tsx');

/** Undefined while the reader wants the raw text. */
export const Typesetting = createContext<Typesetter | undefined>(undefined);

/** Text with none of these is left alone, and so keeps its indentation. */
const MARKUP = /[`$]|\\[[(a-z]|\*\w|^(?:#{1,6}|[-*>]|\d+\.) |^\|.*\|$|^~~~/m;

let loaded: Typesetter | null | undefined;

/** Its libraries are most of the page's bytes, so only a view of a rollout waits for them. Null if they do not load. */
export function useTypesetter(): Typesetter | null | undefined {
  const [typesetter, setTypesetter] = useState(loaded);
  useEffect(() => {
    void import('./typeset/markdown.tsx')
      .catch(() => null)
      .then((module) => {
        loaded = module;
        setTypesetter(module);
      });
  }, []);
  return typesetter;
}

interface ProseProps {
  readonly text: string;
  /** `markdown`, or the language to highlight it as. Without one, it is shown as it is. */
  readonly as?: string;
  readonly code?: boolean;
}

function Passage({ text, as, code, fence = '' }: ProseProps & { readonly fence?: string }): VNode {
  const [typesetter, phrase] = [useContext(Typesetting), useContext(Phrase)];
  const rich = useMemo((): ComponentChildren => {
    if (as === 'markdown') return MARKUP.test(fence + text) ? typesetter?.typeset(fence + text, phrase) : undefined;
    return as && !phrase?.test(text) ? typesetter?.highlighted(text, as) : undefined;
  }, [text, as, fence, typesetter, phrase]);
  return (
    <div class={code ? 'prose code' : rich ? 'prose typeset' : 'prose'} dir={code ? 'ltr' : 'auto'}>
      {rich ?? marked(text, phrase)}
    </div>
  );
}

export function Prose(props: ProseProps): VNode {
  const { text } = props;
  const [whole, setWhole] = useState(false);
  const phrase = useContext(Phrase);
  const fold = useMemo(() => foldOf(text), [text]);
  if (text === '') return <div class="prose empty">empty</div>;
  const hidesMatch = fold && phrase?.test(text) && !phrase.test(fold.head) && !phrase.test(fold.tail);
  if (!fold || whole || hidesMatch) return <Passage {...props} />;
  return (
    <>
      <Passage {...props} text={fold.head} />
      <button type="button" class="quiet fold" onClick={() => setWhole(true)}>
        Show {count(fold.hidden)} more characters
      </button>
      <Passage {...props} text={fold.tail} fence={fold.fence} />
    </>
  );
}
