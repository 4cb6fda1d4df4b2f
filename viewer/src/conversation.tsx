import type { VNode } from 'preact';
import type { Block, Transcript } from '../../src/analysis/viewer/api.ts';
import { Solid } from './cube.tsx';
import { count, plural } from './format.ts';
import { Prose, Reward } from './parts.tsx';

/** A longer prompt is folded, so that the reply is in view. */
const PROMPT_BLOCKS_OPEN = 4;
const THINKING_OPEN_CHARACTERS = 700;

function Piece({ block: { kind, name, text, given } }: { readonly block: Block }): VNode {
  if (kind === 'thinking') {
    return (
      <details class="block thinking" open={text.length <= THINKING_OPEN_CHARACTERS}>
        <summary>
          Thinking <span class="muted">{count(text.length)} characters</span>
        </summary>
        <Prose text={text} />
      </details>
    );
  }
  const own = kind === 'message' && name === 'assistant' && !given;
  return (
    <div class={`block ${kind} ${own ? 'reply' : ''}`}>
      <h3>
        {kind === 'call' ? (
          <>
            Tool call <code>{name}</code>
          </>
        ) : kind === 'result' ? (
          'Tool result'
        ) : (
          name
        )}
      </h3>
      <Prose text={text} code={kind !== 'message' || /^U: \w{3} /m.test(text)} />
    </div>
  );
}

export function Blocks({ blocks }: { readonly blocks: readonly Block[] }): VNode {
  return (
    <>
      {blocks.map((block, at) => (
        <Piece key={at} block={block} />
      ))}
    </>
  );
}

export function Conversation({
  transcript: { blocks, turns, errors, stop },
}: {
  readonly transcript: Transcript;
}): VNode {
  const prompt = blocks.filter(({ given }) => given);
  const folded = prompt.length > PROMPT_BLOCKS_OPEN ? prompt.length - 1 : 0;
  return (
    <div class="conversation">
      {folded > 0 && (
        <details class="earlier">
          <summary>{plural(folded, 'earlier message')}</summary>
          <Blocks blocks={prompt.slice(0, folded)} />
        </details>
      )}
      {blocks.map((block, at) => {
        const turn = block.turn !== undefined && block.turn !== blocks[at - 1]?.turn ? turns[block.turn] : undefined;
        return at < folded ? null : (
          <div key={at}>
            {turn && (
              <h3 class="turn">
                Turn {(block.turn ?? 0) + 1} {turn.action && <code>{turn.action}</code>}
                {turn.reward !== null && <Reward value={turn.reward} />}
                {turn.facelets && <Solid facelets={turn.facelets} />}
              </h3>
            )}
            <Piece block={block} />
          </div>
        );
      })}
      {prompt.length === blocks.length && <p class="blank">No reply was recorded.</p>}
      {stop && <p class="notice">Ended early: {stop}</p>}
      {errors.map((error) => (
        <p class="notice" key={error}>
          {error}
        </p>
      ))}
    </div>
  );
}
