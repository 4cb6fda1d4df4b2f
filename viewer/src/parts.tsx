/** Small pieces that several views share. */
import type { ComponentChildren, VNode } from 'preact';
import type { Facts, RunCard } from '../../src/analysis/viewer/api.ts';
import { count, percent, short, toneOf } from './format.ts';
import { Found } from './found.tsx';
import { link } from './route.ts';

type Children = { readonly children?: ComponentChildren };

/** Null is a failure, which never looks like a number. */
export function Reward({ value }: { readonly value: number | null }): VNode {
  if (value === null) return <span class="pill failed">failed</span>;
  return (
    <span class={`pill ${toneOf(value)}`} title={String(value)}>
      {short(value)}
    </span>
  );
}

export function Card({ title, note, children }: Children & { readonly title: string; readonly note?: string }): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <span class="muted">{note}</span>}
      </header>
      {children}
    </section>
  );
}

export function FoldedCard({
  title,
  note,
  children,
}: Children & { readonly title: string; readonly note: string }): VNode {
  return (
    <details class="card folded">
      <summary>
        <h2>{title}</h2>
        {note}
      </summary>
      {children}
    </details>
  );
}

export function Stat({
  name,
  value,
  tone,
  children,
}: Children & { readonly name: string; readonly value: string; readonly tone?: string }): VNode {
  return (
    <div class="stat">
      <h2>{name}</h2>
      <strong class={tone}>{value}</strong>
      <span class="muted">{children}</span>
    </div>
  );
}

export function Notices({
  notices = [],
  error,
}: {
  readonly notices?: readonly string[];
  readonly error?: string;
}): VNode {
  return (
    <>
      {error && (
        <p class="notice error" role="alert">
          {error}
        </p>
      )}
      {notices.map((notice) => (
        <p class="notice" role="status" key={notice}>
          {notice}
        </p>
      ))}
    </>
  );
}

/** Stands in for a view that has no data. */
export function Waiting({ error }: { readonly error?: string }): VNode {
  return error ? <Notices error={error} /> : <p class="blank waiting">Reading…</p>;
}

export function Crumbs({
  trail = [],
  children,
}: Children & { readonly trail?: readonly (readonly [name: string, href: string])[] }): VNode {
  return (
    <nav class="crumbs" aria-label="Breadcrumbs">
      <a href={link(['runs'])}>Runs</a>
      {trail.map(([name, href]) => (
        <a key={href} href={href}>
          {name}
        </a>
      ))}
      {children}
    </nav>
  );
}

export function Status({ run }: { readonly run: RunCard }): VNode | null {
  if (run.read < 1)
    return (
      <span class="status running">
        <progress value={run.read} aria-label="Read" /> reading, {percent(run.read)}
      </span>
    );
  if (run.status === 'unknown') return null;
  if (run.status === 'complete') return <span class="status complete">complete</span>;
  return (
    <span class={`status ${run.status}`}>
      {run.status}
      {run.planned && (
        <>
          <progress value={run.done} max={run.planned} aria-label="Rollouts done" />
          {count(run.done)} of {count(run.planned)}
        </>
      )}
    </span>
  );
}

export function FactList({ facts }: { readonly facts: Facts }): VNode {
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Found text={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** The way to a view's neighbours, after any other controls. */
export function Steps({
  previous,
  next,
  children,
}: Children & { readonly previous: string | null; readonly next: string | null }): VNode {
  return (
    <span class="controls">
      {children}
      <Step href={previous}>← Previous</Step>
      <Step href={next}>Next →</Step>
    </span>
  );
}

/** A link that stays in place, dimmed, when there is nowhere to go. */
export function Step({ href, children }: Children & { readonly href: string | null }): VNode {
  return href ? (
    <a class="button" href={href}>
      {children}
    </a>
  ) : (
    <span class="button off">{children}</span>
  );
}
