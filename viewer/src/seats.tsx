import type { VNode } from 'preact';
import type { Transcript } from '../../src/analysis/viewer/api.ts';
import { Reward } from './parts.tsx';
import { changed } from './route.ts';

/** A harness's conversations share one seat. */
const nameOf = ({ seat, conversation }: Transcript): string => conversation ?? seat;

/** The trace to show when none was asked for: one with the phrase, one that failed, or a harness's main one. */
export function firstTrace(transcripts: readonly Transcript[], phrase: RegExp | undefined): number {
  const holds = ({ blocks }: Transcript): boolean => blocks.some(({ text }) => phrase?.test(text));
  const isMain = ({ conversation }: Transcript): boolean => conversation === 'main';
  const tests = [
    (each: Transcript) => isMain(each) && holds(each),
    holds,
    ({ errors }: Transcript) => errors.length > 0,
    isMain,
  ];
  return tests.map((test) => transcripts.findIndex(test)).find((at) => at >= 0) ?? 0;
}

interface SeatsProps {
  readonly transcripts: readonly Transcript[];
  readonly at: number;
  /** The key of the query that holds the trace. */
  readonly name: string;
}

export function Seats({ transcripts, at, name }: SeatsProps): VNode {
  const seats = new Map<string, Transcript[]>();
  for (const each of transcripts) seats.set(nameOf(each), [...(seats.get(nameOf(each)) ?? []), each]);
  return (
    <nav class="seats" aria-label="Seats">
      {[...seats].map(([seat, own]) => (
        <div key={seat}>
          <h3>
            {seat}
            {!own[0]?.trainable && <span class="muted"> · not trained</span>}
          </h3>
          <div>
            {own.map((transcript, place) => {
              const { reward, errors } = transcript;
              const index = transcripts.indexOf(transcript);
              return (
                <a key={index} class="button" href={changed({ [name]: index })} aria-current={index === at}>
                  {own.length > 1 ? `${seat} ${place + 1}` : seat}{' '}
                  {reward === null && errors.length === 0 ? (
                    <span class="muted">no score</span>
                  ) : (
                    <Reward value={reward} />
                  )}
                </a>
              );
            })}
          </div>
        </div>
      ))}
    </nav>
  );
}
