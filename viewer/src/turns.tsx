import type { VNode } from 'preact';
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

/** Steps through a turn-based trace. Turn 0 is the state before the first reply. */
export function Turns({ transcript: { initial, turns }, query, name }: TurnsProps): VNode {
  const first = initial ? 0 : 1;
  const within = (turn: number): number => Math.min(turns.length, Math.max(first, Math.floor(turn) || 0));
  const at = within(Number(query.get(name)));
  const show = (turn: number): void => replace(changed({ [name]: within(turn) }));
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
      <div class="moves">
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
