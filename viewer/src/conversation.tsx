import type { VNode } from 'preact';
import type { Block, Transcript } from '../../src/analysis/viewer/api.ts';
import { Solid } from './cube.tsx';
import { count, plural } from './format.ts';
import { Found } from './found.tsx';
import { Reward } from './parts.tsx';
import { Prose } from './prose.tsx';

/** A longer prompt is folded, so that the reply is in view. */
const PROMPT_BLOCKS_OPEN = 4;
const THINKING_OPEN_CHARACTERS = 700;

/** A cube's faces, which line up only in a fixed font. */
const FACES = /^U: \w{3} /m;

function Heading({ kind, name }: Block): VNode | null {
  if (kind === 'output') return null;
  if (kind !== 'call' && kind !== 'command') return <h3>{kind === 'result' ? 'Tool result' : name}</h3>;
  return (
    <h3>
      {kind === 'call' && 'Tool call '}
      <code>
        <Found text={name} />
      </code>
    </h3>
  );
}

function Piece({ block }: { readonly block: Block }): VNode {
  const { kind, name, text, images, given } = block;
  if (kind === 'thinking') {
    return (
      <details class="block thinking" open={text.length <= THINKING_OPEN_CHARACTERS}>
        <summary>
          Thinking <span class="muted">{count(text.length)} characters</span>
        </summary>
        <Prose text={text} as="markdown" />
      </details>
    );
  }
  const own = kind === 'message' && name === 'assistant' && !given;
  const code = kind !== 'message' || FACES.test(text);
  return (
    <div class={`block ${kind} ${own ? 'reply' : ''}`}>
      <Heading {...block} />
      {images?.map((image, at) => (
        <img key={at} src={image} alt={`Attachment ${at + 1} of ${images.length}`} />
      ))}
      {(text || !images) && (
        <Prose text={text} code={code} as={kind === 'command' ? 'bash' : code ? undefined : 'markdown'} />
      )}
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
  turn: current,
}: {
  readonly transcript: Transcript;
  /** The turn that the stepper is at, from 1. */
  readonly turn?: number;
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
              <h3 class="turn" aria-current={(block.turn ?? 0) + 1 === current}>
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
          <Found text={error} />
        </p>
      ))}
    </div>
  );
}
