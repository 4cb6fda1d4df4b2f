import type { VNode } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';
import type { RolloutView, RunView, Transcript } from '../../src/analysis/viewer/api.ts';
import { Conversation } from './conversation.tsx';
import { plural, short, toneOf } from './format.ts';
import { Phrase, revealMatches } from './found.tsx';
import { Pairwise } from './group.tsx';
import { useApi, useKeys, useTitle } from './hooks.ts';
import { Card, Crumbs, FactList, Notices, Reward, Steps, Waiting } from './parts.tsx';
import { Grader, ProgramAndTests } from './program.tsx';
import { Prose } from './prose.tsx';
import { Reading } from './reading.tsx';
import { address, go, link, tableQuery } from './route.ts';
import { firstTrace, Seats } from './seats.tsx';
import { Turns, turnWithin } from './turns.tsx';
import { Verdicts } from './verdicts.tsx';

interface BodyProps {
  readonly run: string;
  readonly rollout: RolloutView;
  readonly query: URLSearchParams;
  /** Where another rollout of the task is shown. */
  readonly hrefOf: (key: string) => string;
  /** Tells apart the query's keys of two rollouts on one page. */
  readonly side?: string;
}

/** How soon to ask again. A resume may score a rollout that failed, and a new run may replace any. */
export const rolloutPace = ({ partial }: RolloutView): number => (partial ? 200 : 2500);

function StoredRow({ path }: { readonly path: string }): VNode {
  const { data, error } = useApi<{ text: string }>(path);
  return data ? <Prose text={data.text} code /> : <Waiting error={error} />;
}

/** A rollout's conversations, beside what was made of them. */
export function RolloutBody({ run, rollout, query, hrefOf, side = '' }: BodyProps): VNode {
  const { transcripts, failure, facts, reward, program, grading, group } = rollout;
  const [raw, setRaw] = useState(false);
  const phrase = useContext(Phrase);
  const asked = Number(query.get(`trace${side}`) ?? Number.NaN);
  const at = transcripts[asked] ? asked : firstTrace(transcripts, phrase);
  useLayoutEffect(revealMatches, [phrase, at]);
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
      {program && <ProgramAndTests program={program} />}
      {group && <Pairwise group={group} open={rollout.key} hrefOf={hrefOf} />}
      <div class={stepped ? 'rollout stepped' : 'rollout'}>
        <Card
          title="Transcript"
          note={rollout.tokens && transcripts.length === 1 ? `${plural(rollout.tokens, 'token')} out` : undefined}
        >
          {transcripts.length > 1 && <Seats transcripts={transcripts} at={at} name={`trace${side}`} />}
          <Conversation
            key={at}
            transcript={transcript}
            turn={stepped ? turnWithin(transcript, query.get(`turn${side}`)) : undefined}
          />
        </Card>
        <aside>
          {stepped && <Turns transcript={transcript} query={query} name={`turn${side}`} />}
          {transcript.facts.length > 0 && (
            <Card title={`Result of the ${transcript.seat}`}>
              <FactList facts={transcript.facts} />
            </Card>
          )}
          {grading && <Grader grading={grading} />}
          {/* A rank within a group is no pass or fail. */}
          {reward !== null && !group && <Verdicts run={run} rollout={rollout} reward={reward} keys={!side} />}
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
  const { data, error, stale } = useApi<RolloutView>(address(['runs', run, 'rollouts', name], table), rolloutPace);
  const about = useApi<RunView>(address(['runs', run])).data?.run;
  const hrefOf = (key: string): string => link(['run', run, key], table);
  // Until the rollout in the address has come, its neighbours are not known.
  const fresh = stale ? undefined : data;
  const [previous = null, next = null] = [fresh?.previous, fresh?.next].map((key) => (key ? hrefOf(key) : null));
  const back = link(['run', run], table, { row: name, ...(data && { page: data.page > 1 ? data.page : null }) });
  const title = data && (data.id ?? `Task ${data.task}`);
  useKeys({ j: () => go(next), k: () => go(previous), Escape: () => go(back) });
  useTitle(title);
  return (
    <div aria-busy={stale}>
      <Crumbs trail={[[about?.name ?? 'Run', back]]} />
      {data ? (
        <Reading>
          {(rawSwitch) => (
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
                <Steps previous={previous} next={next}>
                  {rawSwitch}
                </Steps>
              </div>
              <Notices error={error} />
              <RolloutBody
                key={`${data.key} ${data.rollout_hash}`}
                run={run}
                rollout={data}
                query={query}
                hrefOf={hrefOf}
              />
            </>
          )}
        </Reading>
      ) : (
        <Waiting error={error} />
      )}
    </div>
  );
}
