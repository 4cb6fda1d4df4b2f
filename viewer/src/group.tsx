import type { VNode } from 'preact';
import type { Group } from '../../src/analysis/viewer/api.ts';
import { short } from './format.ts';
import { Card, Reward } from './parts.tsx';

/** Between equal scores, a ranking below this is for the first. */
const EVEN_RANKING = 3.5;

function Verdict({
  pair: {
    scores: [first, second],
    ranking,
  },
}: {
  readonly pair: Group['pairs'][number];
}): VNode {
  const lead = first - second || EVEN_RANKING - (ranking ?? EVEN_RANKING);
  const [tone, word] = lead > 0 ? ['good', 'won'] : lead < 0 ? ['bad', 'lost'] : ['plain', 'tied'];
  return (
    <span class={`pill ${tone}`} title={ranking === null ? undefined : `ranking ${short(ranking)}`}>
      {word} {short(first)}:{short(second)}
    </span>
  );
}

interface PairwiseProps {
  readonly group: Group;
  /** The key of the rollout that is open. */
  readonly open: string;
  readonly hrefOf: (key: string) => string;
}

export function Pairwise({ group: { members, pairs }, open, hrefOf }: PairwiseProps): VNode {
  return (
    <Card title="Pairwise verdicts" note="the judge read the row's answer first">
      <div class="scrolls">
        <table class="pairwise">
          <thead>
            <tr>
              <th>Rollout</th>
              <th>Reward</th>
              {members.map(({ key, repeat }) => (
                <th key={key}>against {repeat}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {members.map(({ key, repeat, reward, answer }) => (
              <tr key={key} aria-current={key === open}>
                <td class="wide">
                  <a class="row-link" href={hrefOf(key)}>
                    Rollout {repeat}
                  </a>
                  <small>{answer}</small>
                </td>
                <td>
                  <Reward value={reward} />
                </td>
                {members.map((other) => (
                  <td key={other.key}>
                    {pairs
                      .filter(({ first, second }) => first === key && second === other.key)
                      .map((pair, at) => (
                        <Verdict key={at} pair={pair} />
                      ))}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
