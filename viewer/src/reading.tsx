import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useKeys } from './hooks.ts';
import { Waiting } from './parts.tsx';
import { Typesetting, useTypesetter } from './prose.tsx';

/** Typesets the texts within it, unless the reader has asked for the raw text. `children` is given the switch. */
export function Reading({ children }: { readonly children: (rawSwitch: VNode) => ComponentChildren }): VNode {
  const typesetter = useTypesetter();
  const [raw, setRaw] = useState(() => localStorage.getItem('raw') === 'true');
  const toggle = (): void => {
    localStorage.setItem('raw', String(!raw));
    setRaw(!raw);
  };
  useKeys({ m: toggle });
  if (typesetter === undefined) return <Waiting />;
  return (
    <Typesetting.Provider value={raw || !typesetter ? undefined : typesetter}>
      {children(
        <button type="button" class="switch" aria-pressed={raw} onClick={toggle}>
          Raw text
        </button>,
      )}
    </Typesetting.Provider>
  );
}
