import { common, createLowlight } from 'lowlight';
import type { ComponentChildren } from 'preact';

const lowlight = createLowlight(common);
/** Some grammars are slow on very long text. */
const MOST_CHARACTERS = 30_000;

type Tree = ReturnType<typeof lowlight.highlight>;

const spansOf = ({ children }: { readonly children: Tree['children'] }): ComponentChildren =>
  children.map((node, at) =>
    node.type === 'element' ? (
      <span key={at} class={[node.properties.className].flat().join(' ')}>
        {spansOf(node)}
      </span>
    ) : (
      node.type === 'text' && node.value
    ),
  );

export const highlighted = (code: string, language: string): ComponentChildren =>
  lowlight.registered(language) && code.length <= MOST_CHARACTERS ? spansOf(lowlight.highlight(language, code)) : code;
