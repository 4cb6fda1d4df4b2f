import katex, { type KatexOptions } from 'katex';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** A node of the tree that KaTeX builds before it makes elements. */
interface Built {
  attributes?: Record<string, string>;
  readonly children?: readonly Built[];
  toNode(): HTMLElement;
}

const { __renderToDomTree: build } = katex as unknown as {
  __renderToDomTree(tex: string, options: KatexOptions): Built;
};

/** The page's policy refuses a `style` attribute, which KaTeX gives to arrows and tall brackets. It allows the property. */
function styleByProperty(node: Built): Built {
  const { style, ...attributes } = node.attributes ?? {};
  if (style) {
    const toNode = node.toNode.bind(node);
    node.attributes = attributes;
    node.toNode = () => Object.assign(toNode(), { style });
  }
  node.children?.forEach(styleByProperty);
  return node;
}

/** LaTeX that cannot be read, or that would hide or fetch something, is shown as it was written. */
function typeset(tex: string, source: string, displayMode: boolean): Node | string {
  if (/(?<!\\)%|\\(?:[hv]?phantom|href|url|includegraphics|html)/.test(tex)) return source;
  try {
    return styleByProperty(build(tex, { displayMode, strict: 'ignore', trust: false, maxSize: 20 })).toNode();
  } catch {
    return source;
  }
}

export function Formula({
  tex,
  source,
  display,
}: {
  readonly tex: string;
  readonly source: string;
  readonly display: boolean;
}): VNode {
  const holder = useRef<HTMLElement>(null);
  useLayoutEffect(() => holder.current?.replaceChildren(typeset(tex, source, display)), [tex, source, display]);
  return <span ref={holder} class={display ? 'formula display' : 'formula'} />;
}
