import type { VNode } from 'preact';
import type { Bin, Estimate } from '../../src/analysis/viewer/api.ts';
import { compact, count, fixed, interval, plural, short, toneOf } from './format.ts';
import { filtered } from './route.ts';

const share = (part: number): string => `${(100 * part).toFixed(2)}%`;
const NO_OUTCOME = { min: null, max: null, status: null, kind: null };

interface ColumnProps {
  readonly name: string;
  readonly label: string;
  readonly count: number;
  readonly tallest: number;
  readonly tone: string;
  readonly picked: boolean;
  readonly href: string;
}

function Column({ name, label, count, tallest, tone, picked, href }: ColumnProps): VNode {
  const said = `${name}: ${plural(count, 'rollout')}`;
  return (
    <a
      class={`column ${tone}`}
      href={picked ? filtered(NO_OUTCOME) : href}
      aria-current={picked}
      aria-label={said}
      title={said}
    >
      <span class="well">
        {count > 0 && (
          <span class="bar" style={{ height: share(count / tallest) }}>
            <span>{compact(count)}</span>
          </span>
        )}
      </span>
      <span class="tick">{label}</span>
    </a>
  );
}

/** Each column filters the table. Failures stand apart from the rewards. */
export function Histogram({
  bins,
  failures,
  query,
}: {
  readonly bins: readonly Bin[];
  readonly failures: number;
  readonly query: URLSearchParams;
}): VNode {
  const tallest = Math.max(failures, ...bins.map(({ count }) => count));
  return (
    <div class={bins.length > 11 ? 'histogram dense' : 'histogram'}>
      {bins.map(({ low, high, count }) => (
        <Column
          key={low}
          name={low === high ? `Reward ${short(low)}` : `Rewards ${short(low)} to ${short(high)}`}
          label={short(low)}
          {...{ count, tallest }}
          tone={toneOf((low + high) / 2)}
          picked={query.get('min') === String(low) && query.get('max') === String(high)}
          href={filtered({ ...NO_OUTCOME, min: low, max: high })}
        />
      ))}
      {failures > 0 && (
        <Column
          name="Failed"
          label="failed"
          count={failures}
          tallest={tallest}
          tone="failed"
          picked={query.get('status') === 'failed'}
          href={filtered({ ...NO_OUTCOME, status: 'failed' })}
        />
      )}
    </div>
  );
}

export function Sparkline({ bins }: { readonly bins: readonly Bin[] }): VNode {
  const tallest = Math.max(...bins.map(({ count }) => count));
  return (
    <span class="sparkline" aria-hidden="true">
      {bins.map(({ low, high, count }) => (
        <span key={low} class={toneOf((low + high) / 2)} style={{ height: share(count / tallest) }} />
      ))}
    </span>
  );
}

export interface Measured extends Pick<Estimate, 'ci95'> {
  readonly mean: number | null;
  readonly failures?: number;
  readonly name: string;
  readonly href?: string;
  readonly picked?: boolean;
  readonly tone?: string;
}

/** Bars from zero, with their 95% intervals. An interval that runs past the scale has no cap on that side. */
export function Bars({
  rows,
  range,
}: {
  readonly rows: readonly Measured[];
  readonly range?: readonly number[] | null;
}): VNode {
  // The scale makes room for intervals, but only as far as rewards go.
  const [least, most] = [Math.min(0, ...(range ?? [])), Math.max(1, ...(range ?? []))];
  const reach = rows.flatMap(({ ci95 }) => ci95 ?? []).map((end) => Math.min(most, Math.max(least, end)));
  const ends = [0, 1, ...reach, ...rows.map(({ mean }) => mean ?? 0)];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const at = (value: number): number => Math.min(1, Math.max(0, (value - low) / (high - low)));
  const span = (from: number, to: number): Record<string, string> => ({
    left: share(at(Math.min(from, to))),
    width: share(Math.abs(at(to) - at(from))),
  });
  return (
    <div class="bars">
      {rows.map(({ name, mean, ci95, href, picked, failures = 0, tone = '' }) => (
        <a key={`${name} ${tone}`} class={`measured ${tone}`} href={href} aria-current={picked}>
          <span class="name" title={name}>
            {name}
            {failures > 0 && <small class="warned">{count(failures)} failed</small>}
          </span>
          <span class="track">
            <span class="fill" style={span(0, mean ?? 0)} />
            {ci95 && (
              <span
                class={`whisker ${ci95[0] < low ? 'open-left' : ''} ${ci95[1] > high ? 'open-right' : ''}`}
                style={span(...ci95)}
              />
            )}
          </span>
          <b>{fixed(mean, 2)}</b>
          <span class="muted">{ci95 ? interval(ci95, (value) => fixed(value, 2)) : ''}</span>
        </a>
      ))}
    </div>
  );
}
