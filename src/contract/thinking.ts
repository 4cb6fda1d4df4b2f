const TAG = /<(\/?)think(?:ing)?>/gi;

/**
 * Parts a model's text into its thinking and its answer. Thinking is what lies within think tags, before a closing
 * tag that nothing opened (a chat template can supply the opening one), or after an opening tag that never closes.
 * @example splitThinking('<think>maybe 42') // { thinking: 'maybe 42', answer: '' }
 */
export function splitThinking(text: string): { readonly thinking: string; readonly answer: string } {
  const thoughts: string[] = [];
  let answer = '';
  let inside = false;
  let from = 0;
  TAG.lastIndex = 0;
  for (let tag = TAG.exec(text); tag; tag = TAG.exec(text)) {
    const before = text.slice(from, tag.index);
    const closes = tag[1] === '/';
    if (inside) thoughts.push(before);
    else answer += before;
    if (closes && !inside) {
      thoughts.push(answer);
      answer = '';
    }
    inside = !closes;
    from = tag.index + tag[0].length;
  }
  if (from === 0) return { thinking: '', answer: text };
  if (inside) thoughts.push(text.slice(from));
  else answer += text.slice(from);
  return { thinking: thoughts.join('\n').trim(), answer };
}
