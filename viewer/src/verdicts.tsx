import type { VNode } from 'preact';
import type { Judged, RolloutView, YesOrNo } from '../../src/analysis/viewer/api.ts';
import { short } from './format.ts';
import { Found } from './found.tsx';
import { type Markable, type Marking, Marks, useMarking } from './marks.tsx';
import { Card } from './parts.tsx';
import { Prose } from './prose.tsx';

const isYesOrNo = (verdict: string | null): verdict is YesOrNo => verdict === 'YES' || verdict === 'NO';

function markableOf({ item, verdict, votes }: Judged): Markable | undefined {
  if (item === null) return undefined;
  return isYesOrNo(verdict) ? { item, verdict } : votes.length > 0 ? { item, verdict: null } : undefined;
}

function Item({ judged, marking }: { readonly judged: Judged; readonly marking: Marking }): VNode {
  const { question, wanted, verdict, score, weight, reasoning, prompt, votes } = judged;
  // Meeting an item of negative weight is a penalty.
  const tone = score === null ? 'plain' : score >= 1 !== (weight ?? 1) < 0 ? 'good' : 'bad';
  const markable = markableOf(judged);
  return (
    <article class={`judged ${tone}`}>
      <h3>
        <Found text={question} />
      </h3>
      <div class="ruling">
        <div>
          <span class={`pill ${tone}`}>
            {score !== null && (score >= 1 ? '✓ ' : '✕ ')}
            {verdict ?? 'none'}
          </span>
          {wanted && <small>wants {wanted}</small>}
          {weight !== null && weight !== 1 && <small>weight {short(weight)}</small>}
        </div>
        <div>
          {reasoning || verdict ? (
            <Prose text={reasoning} as="markdown" />
          ) : (
            <p class="muted">The judge gave no verdict, or was not asked.</p>
          )}
          {votes.map((vote, at) => (
            <details key={at}>
              <summary>
                {vote.judge} voted {vote.verdict ?? 'nothing'}
              </summary>
              <Prose text={vote.reasoning} as="markdown" />
            </details>
          ))}
          {prompt && (
            <details class="boilerplate">
              <summary>The judge's prompt</summary>
              <Prose text={prompt} code />
            </details>
          )}
        </div>
      </div>
      {markable && <Marks marking={marking} {...markable} />}
    </article>
  );
}

interface VerdictsProps {
  readonly run: string;
  readonly rollout: RolloutView;
  readonly reward: number;
  /** Whether keys mark them. With two rollouts on a page, they do not. */
  readonly keys: boolean;
}

export function Verdicts({ run, rollout, reward, keys }: VerdictsProps): VNode {
  const { judged, transcripts } = rollout;
  const whole = transcripts.length > 1 ? 'the episode as a whole' : 'this rollout';
  const items = judged.filter(({ item }) => item !== null);
  const overall: Markable = { item: null, verdict: reward >= 1 ? 'YES' : 'NO' };
  const marking = useMarking(
    run,
    rollout,
    items.length > 0 ? items.flatMap((each) => markableOf(each) ?? []) : [overall],
    keys,
  );
  const passed = items.filter(({ score }) => (score ?? 0) >= 1).length;
  return (
    <Card
      title={items.length > 0 ? 'Rubric' : 'Verdict'}
      note={items.length > 0 ? `${passed} of ${items.length} met` : undefined}
    >
      {judged.map((each, at) => (
        <Item key={at} judged={each} marking={marking} />
      ))}
      {items.length === 0 && (
        <>
          <p>
            With a reward of {short(reward)}, {whole} {reward >= 1 ? 'passes' : 'does not pass'}.
          </p>
          <Marks marking={marking} {...overall} />
        </>
      )}
    </Card>
  );
}
