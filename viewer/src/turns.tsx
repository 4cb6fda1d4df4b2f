import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Candidate, Transcript } from '../../src/analysis/viewer/api.ts';
import { Blocks } from './conversation.tsx';
import { isSolved, Net, Solid } from './cube.tsx';
import { fixed } from './format.ts';
import { useKeys } from './hooks.ts';
import { Card, Reward } from './parts.tsx';
import { changed, replace } from './route.ts';

function Candidates({ candidates }: { readonly candidates: readonly Candidate[] }): VNode {
  return (
    <div class="candidates">
      <h3>The {candidates.length} replies sampled for this turn, by score</h3>
      {candidates
        .toSorted((a, b) => (b.score ?? 0) - (a.score ?? 0))
        .map(({ action, score, chosen, facelets, blocks }, at) => (
          <details key={at}>
            <summary>
              {facelets && <Net facelets={facelets} />}
              <code>{action ?? 'no action'}</code>
              {chosen && <span class="tag">chosen</span>}
              <b>{fixed(score)}</b>
            </summary>
            <Blocks blocks={blocks} />
          </details>
        ))}
    </div>
  );
}

interface TurnsProps {
  readonly transcript: Transcript;
  readonly query: URLSearchParams;
  /** The key of the query that holds the turn. */
  readonly name: string;
}

/** The turn nearest to the one that is asked for. Turn 0 is the state before the first reply. */
export const turnWithin = ({ initial, turns }: Transcript, asked: unknown): number =>
  Math.min(turns.length, Math.max(initial ? 0 : 1, Math.floor(Number(asked)) || 0));

/** Steps through a turn-based trace, and brings the transcript along. */
export function Turns({ transcript, query, name }: TurnsProps): VNode {
  const { initial, turns } = transcript;
  const at = turnWithin(transcript, query.get(name));
  const show = (turn: number): void => replace(changed({ [name]: turnWithin(transcript, turn) }));
  const moves = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const body = query.has(name) ? moves.current?.closest('.rollout') : null;
    const button = moves.current?.querySelector<HTMLElement>('[aria-current=true]');
    if (button) moves.current?.scrollTo({ left: button.offsetLeft - moves.current.clientWidth / 2 });
    (body?.querySelector('.turn[aria-current=true]') ?? body)?.scrollIntoView({ block: 'start' });
  }, [at]);
  useKeys({ ArrowLeft: () => show(at - 1), ArrowRight: () => show(at + 1) });
  const turn = turns[at - 1];
  const facelets = turn ? turn.facelets : initial;
  return (
    <Card title={facelets ? 'The cube' : 'Turns'} note={turn ? `after turn ${at} of ${turns.length}` : 'at the start'}>
      {facelets && (
        <div class="cube">
          <Solid facelets={facelets} />
          <Net facelets={facelets} />
        </div>
      )}
      <div class="moves" ref={moves}>
        {initial && (
          <button type="button" aria-current={at === 0} onClick={() => show(0)}>
            start
          </button>
        )}
        {turns.map(({ action }, index) => (
          <button
            type="button"
            key={index}
            title={`Turn ${index + 1}`}
            aria-current={at === index + 1}
            onClick={() => show(index + 1)}
          >
            {action ?? 'none'}
          </button>
        ))}
      </div>
      <p class="outcome muted">
        {turn && turn.reward !== null ? (
          <span>
            This turn earned <Reward value={turn.reward} />
          </span>
        ) : (
          <span>
            <kbd>←</kbd> <kbd>→</kbd> step through the turns
          </span>
        )}
        {facelets && isSolved(facelets) && <span class="pill good">solved</span>}
      </p>
      {turn && turn.candidates.length > 0 && <Candidates key={at} candidates={turn.candidates} />}
    </Card>
  );
}
