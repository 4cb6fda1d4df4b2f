/** Marking a verdict right or wrong. A label holds the right answer, so "wrong" saves the opposite of the verdict. */
import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { LabelRequest, RolloutView, YesOrNo } from '../../src/analysis/viewer/api.ts';
import { request, useKeys } from './hooks.ts';
import { address } from './route.ts';

/** What can be marked: a rubric's item, or with a null `item` the rollout. A tied vote has no verdict. */
export interface Markable {
  readonly item: number | null;
  readonly verdict: YesOrNo | null;
}

export interface Marking {
  readonly labels: Readonly<Record<string, YesOrNo | null>>;
  /** The one that the keys mark. */
  readonly chosen: Markable | undefined;
  readonly error: { readonly item: number | null; readonly message: string } | undefined;
  /** A second press withdraws the label. */
  press(item: number | null, label: YesOrNo): void;
}

const opposite = (verdict: YesOrNo): YesOrNo => (verdict === 'YES' ? 'NO' : 'YES');

/** With `keys`, `r` and `w` mark the chosen verdict and go on to the next, and a digit chooses one. */
export function useMarking(run: string, rollout: RolloutView, markables: readonly Markable[], keys: boolean): Marking {
  const [labels, setLabels] = useState<Marking['labels']>(rollout.labels);
  const [error, setError] = useState<Marking['error']>();
  const [, redraw] = useState(0);
  /** Presses may come faster than the page is drawn, or labels saved. */
  const now = useRef({ labels, at: 0, saving: Promise.resolve() }).current;

  const save = async (item: number | null, pressed: YesOrNo): Promise<void> => {
    const label = pressed === now.labels[item ?? 'all'] ? null : pressed;
    const body: LabelRequest = { item, label, answer_hash: rollout.answer_hash, rollout_hash: rollout.rollout_hash };
    try {
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
      await request(address(['runs', run, 'rollouts', rollout.key, 'labels']), init);
      now.labels = { ...now.labels, [item ?? 'all']: label };
      setLabels(now.labels);
      setError(undefined);
    } catch (problem) {
      setError({ item, message: (problem as Error).message });
    }
  };
  const press: Marking['press'] = (item, label) => {
    now.saving = now.saving.then(() => save(item, label));
  };
  const choose = (at: number): void => {
    now.at = Math.min(at, markables.length - 1);
    redraw(now.at);
    document.querySelectorAll('.marks')[now.at]?.scrollIntoView({ block: 'nearest' });
  };
  const markChosen = (right: boolean): void => {
    const chosen = markables[now.at];
    if (!chosen) return;
    const verdict = chosen.verdict ?? 'YES';
    press(chosen.item, right ? verdict : opposite(verdict));
    choose(now.at + 1);
  };
  const digits = markables.slice(0, 9).map((_, at) => [at + 1, () => choose(at)]);
  useKeys(keys ? { r: () => markChosen(true), w: () => markChosen(false), ...Object.fromEntries(digits) } : {});
  return { labels, error, press, chosen: keys ? markables[now.at] : undefined };
}

export function Marks({ marking, item, verdict }: Markable & { readonly marking: Marking }): VNode {
  const saved = marking.labels[item ?? 'all'];
  const choices: readonly (readonly [string, YesOrNo])[] = verdict
    ? [
        ['Right', verdict],
        ['Wrong', opposite(verdict)],
      ]
    : [
        ['Yes', 'YES'],
        ['No', 'NO'],
      ];
  const pressed = choices.find(([, label]) => label === saved)?.[0].toLowerCase();
  const [ask, said] = verdict
    ? ['Is the verdict right?', 'You marked the verdict']
    : ['What is the answer?', 'You answered'];
  return (
    <div class="marks" aria-current={marking.chosen?.item === item}>
      <span class="muted" role="status">
        {pressed ? `${said} ${pressed}` : ask}
      </span>
      {choices.map(([name, label], at) => (
        <button
          type="button"
          key={name}
          class={name.toLowerCase()}
          data-key={'rw'[at]}
          aria-pressed={saved === label}
          onClick={() => marking.press(item, label)}
        >
          {name}
        </button>
      ))}
      {marking.error?.item === item && (
        <p class="notice error" role="alert">
          {marking.error.message}
        </p>
      )}
    </div>
  );
}
