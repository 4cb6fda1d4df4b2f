import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Judged, LabelRequest, RolloutView, YesOrNo } from '../../src/analysis/viewer/api.ts';
import { short } from './format.ts';
import { request } from './hooks.ts';
import { Card, Prose } from './parts.tsx';
import { address } from './route.ts';

type About = { readonly run: string; readonly rollout: RolloutView };

const isYesOrNo = (verdict: string | null): verdict is YesOrNo => verdict === 'YES' || verdict === 'NO';

/** A label holds the right answer, so "wrong" saves the opposite of the verdict. A second press withdraws it. */
function Marks({
  run,
  rollout,
  item,
  verdict,
  ask,
}: About & { readonly item: number | null; readonly verdict: YesOrNo | null; readonly ask: string }): VNode {
  const [saved, setSaved] = useState<YesOrNo | null>(rollout.labels[item ?? 'all'] ?? null);
  const [error, setError] = useState<string>();
  const mark = async (pressed: YesOrNo): Promise<void> => {
    const body: LabelRequest = { item, label: pressed === saved ? null : pressed, answer_hash: rollout.answer_hash };
    try {
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
      await request(address(['runs', run, 'rollouts', rollout.key, 'labels']), init);
      setSaved(body.label);
      setError(undefined);
    } catch (problem) {
      setError((problem as Error).message);
    }
  };
  const choices: readonly (readonly [string, YesOrNo])[] = verdict
    ? [
        ['Right', verdict],
        ['Wrong', verdict === 'YES' ? 'NO' : 'YES'],
      ]
    : [
        ['Yes', 'YES'],
        ['No', 'NO'],
      ];
  return (
    <div class="marks">
      <span class="muted" role="status">
        {saved ? `Labelled ${saved}` : ask}
      </span>
      {choices.map(([name, label]) => (
        <button
          type="button"
          key={name}
          class={name.toLowerCase()}
          aria-pressed={saved === label}
          onClick={() => mark(label)}
        >
          {name}
        </button>
      ))}
      {error && (
        <p class="notice error" role="alert">
          {error}
        </p>
      )}
    </div>
  );
}

function Item({ judged, ...about }: About & { readonly judged: Judged }): VNode {
  const { item, question, wanted, verdict, score, weight, reasoning, prompt, votes } = judged;
  // Meeting an item of negative weight is a penalty.
  const tone = score === null ? 'plain' : score >= 1 !== (weight ?? 1) < 0 ? 'good' : 'bad';
  const labelled = item !== null && !about.rollout.failure && (isYesOrNo(verdict) || votes.length > 0);
  return (
    <article class={`judged ${tone}`}>
      <h3>{question}</h3>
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
            <Prose text={reasoning} />
          ) : (
            <p class="muted">The judge gave no verdict, or was not asked.</p>
          )}
          {votes.map((vote, at) => (
            <details key={at}>
              <summary>
                {vote.judge} voted {vote.verdict ?? 'nothing'}
              </summary>
              <Prose text={vote.reasoning} />
            </details>
          ))}
          {prompt && (
            <details>
              <summary>The judge's prompt</summary>
              <Prose text={prompt} code />
            </details>
          )}
        </div>
      </div>
      {labelled && (
        <Marks
          {...about}
          item={item}
          verdict={isYesOrNo(verdict) ? verdict : null}
          ask={verdict ? 'Is the verdict right?' : 'What is the answer?'}
        />
      )}
    </article>
  );
}

export function Verdicts(about: About): VNode | null {
  const { judged, reward, transcripts } = about.rollout;
  const whole = transcripts.length > 1 ? 'the episode as a whole' : 'this rollout';
  const items = judged.filter(({ item }) => item !== null);
  if (reward === null) return null;
  const passed = items.filter(({ score }) => (score ?? 0) >= 1).length;
  return (
    <Card
      title={items.length > 0 ? 'Rubric' : 'Verdict'}
      note={items.length > 0 ? `${passed} of ${items.length} met` : undefined}
    >
      {judged.map((each, at) => (
        <Item key={at} judged={each} {...about} />
      ))}
      {items.length === 0 && (
        <>
          <p>
            With a reward of {short(reward)}, {whole} {reward >= 1 ? 'passes' : 'does not pass'}.
          </p>
          <Marks {...about} item={null} verdict={reward >= 1 ? 'YES' : 'NO'} ask="Is that right?" />
        </>
      )}
    </Card>
  );
}
