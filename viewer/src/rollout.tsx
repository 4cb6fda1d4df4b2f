import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RolloutView, RunView, Transcript } from '../../src/analysis/viewer/api.ts';
import { Conversation } from './conversation.tsx';
import { plural, short, toneOf } from './format.ts';
import { useApi, useKeys, useTitle } from './hooks.ts';
import { Card, Crumbs, FactList, Notices, Prose, Reward, Step, Waiting } from './parts.tsx';
import { address, changed, go, link, tableQuery } from './route.ts';
import { Turns } from './turns.tsx';
import { Verdicts } from './verdicts.tsx';

interface BodyProps {
  readonly run: string;
  readonly rollout: RolloutView;
  readonly query: URLSearchParams;
  /** Tells apart the query's keys of two rollouts on one page. */
  readonly side?: string;
}

function Seats({
  transcripts,
  at,
  name,
}: {
  readonly transcripts: readonly Transcript[];
  readonly at: number;
  readonly name: string;
}): VNode {
  const seats = new Map<string, number[]>();
  for (const [index, { seat }] of transcripts.entries()) seats.set(seat, [...(seats.get(seat) ?? []), index]);
  return (
    <nav class="seats" aria-label="Seats">
      {[...seats].map(([seat, indexes]) => (
        <div key={seat}>
          <h3>
            {seat}
            {!transcripts[indexes[0] ?? 0]?.trainable && <span class="muted"> · not trained</span>}
          </h3>
          <div>
            {indexes.map((index, place) => {
              const reward = transcripts[index]?.reward ?? null;
              return (
                <a key={index} class="button" href={changed({ [name]: index })} aria-current={index === at}>
                  {indexes.length > 1 ? `${seat} ${place + 1}` : seat}{' '}
                  {reward === null ? <span class="muted">no score</span> : <Reward value={reward} />}
                </a>
              );
            })}
          </div>
        </div>
      ))}
    </nav>
  );
}

function StoredRow({ path }: { readonly path: string }): VNode {
  const { data, error } = useApi<{ text: string }>(path);
  return data ? <Prose text={data.text} code /> : <Waiting error={error} />;
}

/** A rollout's conversations, beside what was made of them. */
export function RolloutBody({ run, rollout, query, side = '' }: BodyProps): VNode {
  const { transcripts, failure, facts } = rollout;
  const [raw, setRaw] = useState(false);
  const asked = Number(query.get(`trace${side}`));
  const at = transcripts[asked] ? asked : 0;
  const transcript = transcripts[at] as Transcript;
  const stepped = transcript.turns.some(({ facelets, candidates }) => facelets || candidates.length > 0);
  return (
    <>
      <Notices notices={rollout.notices} />
      {failure && (
        <div class="notice failure">
          <b>
            This rollout failed, and has no score: <code>{failure.kind}</code>
          </b>
          <Prose text={failure.reason} />
        </div>
      )}
      <div class="rollout">
        <Card
          title="Transcript"
          note={rollout.tokens && transcripts.length === 1 ? `${plural(rollout.tokens, 'token')} out` : undefined}
        >
          {transcripts.length > 1 && <Seats transcripts={transcripts} at={at} name={`trace${side}`} />}
          <Conversation key={at} transcript={transcript} />
        </Card>
        <aside>
          {stepped && <Turns transcript={transcript} query={query} name={`turn${side}`} />}
          {transcript.facts.length > 0 && (
            <Card title={`Result of the ${transcript.seat}`}>
              <FactList facts={transcript.facts} />
            </Card>
          )}
          <Verdicts run={run} rollout={rollout} />
          <Card title="Fields">
            <FactList facts={facts} />
            <details onToggle={({ currentTarget }) => setRaw(currentTarget.open)}>
              <summary>The stored row</summary>
              {raw && <StoredRow path={address(['runs', run, 'rollouts', rollout.key, 'row'])} />}
            </details>
          </Card>
        </aside>
      </div>
    </>
  );
}

/** The other rollouts of the same task. */
export function Siblings({
  rollout,
  hrefOf,
}: {
  readonly rollout: RolloutView;
  readonly hrefOf: (key: string) => string;
}): VNode | null {
  if (rollout.siblings.length < 2) return null;
  return (
    <nav class="siblings" aria-label="Rollouts of this task">
      {rollout.siblings.map(({ key, repeat, reward }) => (
        <a
          key={key}
          class={`pill ${reward === null ? 'failed' : toneOf(reward)}`}
          href={hrefOf(key)}
          title={`Rollout ${repeat}`}
          aria-current={key === rollout.key}
        >
          {reward === null ? 'failed' : short(reward)}
        </a>
      ))}
    </nav>
  );
}

export function Rollout({
  run,
  name,
  query,
}: {
  readonly run: string;
  readonly name: string;
  readonly query: URLSearchParams;
}): VNode {
  const table = tableQuery(query);
  const { data, error, stale } = useApi<RolloutView>(address(['runs', run, 'rollouts', name], table));
  const about = useApi<RunView>(address(['runs', run])).data?.run;
  const hrefOf = (key: string): string => link(['run', run, key], table);
  const [previous = null, next = null] = [data?.previous, data?.next].map((key) => (key ? hrefOf(key) : null));
  const back = link(['run', run], table);
  const title = data && (data.id ?? `Task ${data.task}`);
  useKeys({ j: () => go(next), k: () => go(previous), Escape: () => go(back) });
  useTitle(title);
  return (
    <div aria-busy={stale}>
      <Crumbs trail={[[about?.name ?? 'Run', back]]} />
      {data ? (
        <>
          <div class="heading">
            <div>
              <h1>
                {title} <Reward value={data.reward} />
              </h1>
              <p class="muted">
                {[data.id && `Task ${data.task}`, `Rollout ${data.repeat}`, data.axis, about?.model]
                  .filter(Boolean)
                  .join(' · ')}
              </p>
            </div>
            <Siblings rollout={data} hrefOf={hrefOf} />
            <Step href={previous}>← Previous</Step>
            <Step href={next}>Next →</Step>
          </div>
          <RolloutBody key={data.key} run={run} rollout={data} query={query} />
        </>
      ) : (
        <Waiting error={error} />
      )}
    </div>
  );
}
