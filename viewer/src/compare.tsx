import type { VNode } from 'preact';
import type { Compared, RunView, ShownFlip } from '../../src/analysis/viewer/api.ts';
import { Bars, type Measured } from './charts.tsx';
import { count, fixed, interval, plural, signed } from './format.ts';
import { useApi, useKeys, useRowKeys, useTitle } from './hooks.ts';
import { Card, Crumbs, Notices, Reward, Stat, Waiting } from './parts.tsx';
import { usePlace } from './place.ts';
import { address, go, link } from './route.ts';
import { pace } from './runs.tsx';

export type Pair = { readonly a: string; readonly b: string };

const VERDICTS: Readonly<Record<Compared['verdict'], string>> = {
  better: 'B is better than A',
  worse: 'B is worse than A',
  no_clear_difference: 'No clear difference',
  inconclusive: 'The comparison is inconclusive',
};

export const useRun = (id: string): RunView | undefined =>
  useApi<RunView>(address(['runs', id]), ({ run }) => pace(run)).data;

export const flipLink = ({ a, b }: Pair, flip: ShownFlip): string =>
  link(['compare', a, b, flip.task_a, flip.task_b], undefined, { best: flip.b > flip.a ? 'b' : 'a' });

function caveats({ failures, unmatched, difference_range, tasks_needed, tasks, verdict }: Compared): string[] {
  const unsettled = verdict !== 'better' && verdict !== 'worse' && tasks_needed !== null && tasks_needed > tasks;
  return [
    failures.a + failures.b > 0 && `Failed rollouts: ${count(failures.a)} in A, ${count(failures.b)} in B.`,
    unmatched.a + unmatched.b > 0 && `Tasks only in A: ${count(unmatched.a)}; only in B: ${count(unmatched.b)}.`,
    difference_range[0] !== difference_range[1] &&
      `With what is missing, the difference could be ${interval(difference_range, signed)}.`,
    unsettled && `About ${plural(tasks_needed, 'task')} in all would settle a gap of this size.`,
  ].filter((line) => typeof line === 'string');
}

function Flips({
  title,
  flips,
  total,
  a,
  b,
}: Pair & { readonly title: string; readonly flips: Compared['flipped']['improved']; readonly total: number }): VNode {
  return (
    <Card
      title={title}
      note={`${plural(total, 'task')}${total > flips.length ? `; the ${flips.length} largest changes` : ''}`}
    >
      <div class="flips">
        {flips.map((flip) => (
          <a
            class="line row-link"
            key={flip.task_a}
            href={flipLink({ a, b }, flip)}
            data-row={flip.task_a}
            title={flip.prompt}
          >
            <span>
              {flip.prompt || flip.title}
              {flip.prompt && flip.id && <small>{flip.id}</small>}
            </span>
            <Reward value={flip.a} /> → <Reward value={flip.b} />
          </a>
        ))}
        {total === 0 && <p class="blank">None</p>}
      </div>
    </Card>
  );
}

function axisRows(a: RunView, b: RunView): Measured[] {
  const axes = [...new Set([a, b].flatMap(({ figures }) => Object.keys(figures.by_axis)))].slice(0, 100);
  const both = (name: string, pick: (view: RunView) => Pick<Measured, 'mean' | 'ci95'> | undefined): Measured[] =>
    [a, b].flatMap((view, at) => {
      const own = pick(view);
      return own ? [{ ...own, name: `${'AB'[at]} · ${name}`, tone: at ? 'side-b' : 'side-a' }] : [];
    });
  return [
    ...both('all tasks', ({ run: { mean_reward: mean, ci95 } }) => (mean === null ? undefined : { mean, ci95 })),
    ...axes.flatMap((axis) =>
      both(axis, ({ figures: { by_axis } }) => (Object.hasOwn(by_axis, axis) ? by_axis[axis] : undefined)),
    ),
  ];
}

export function Compare({ a, b, query }: Pair & { readonly query: URLSearchParams }): VNode {
  const { data, error } = useApi<Compared>(address(['compare', a, b]), () => 3000);
  const [left, right] = [useRun(a), useRun(b)];
  useTitle('Comparison');
  useRowKeys();
  useKeys({ Escape: () => go(link(['runs'], undefined, { pick: `${a}.${b}` })) });
  usePlace(query, Boolean(data && left && right));
  return (
    <>
      <Crumbs />
      <div class="heading">
        <div>
          <h1>{data ? VERDICTS[data.verdict] : 'Comparison'}</h1>
          <p class="sides">
            <a class="side-a" href={link(['run', a])}>
              <b>A</b> {left?.run.name}
            </a>
            <a class="side-b" href={link(['run', b])}>
              <b>B</b> {right?.run.name}
            </a>
          </p>
        </div>
        <a class="button" href={link(['compare', b, a])}>
          Swap A and B
        </a>
      </div>
      {data ? (
        <>
          <Notices error={error} notices={[...data.notices, caveats(data).join(' ')].filter(Boolean)} />
          <div class="card stats">
            <Stat name="B minus A" value={signed(data.difference)} tone="lead">
              {data.ci95 && '95%: '}
              {interval(data.ci95, signed)}
            </Stat>
            <Stat name="A" value={fixed(data.mean_a)}>
              on the paired tasks
            </Stat>
            <Stat name="B" value={fixed(data.mean_b)}>
              on the paired tasks
            </Stat>
            <Stat
              name="p-value"
              value={data.p_value !== null && data.p_value < 0.001 ? '< 0.001' : fixed(data.p_value)}
            >
              paired by task
            </Stat>
            <Stat name="Tasks" value={count(data.tasks)}>
              matched by {data.matched_by}
            </Stat>
          </div>
          {left && right && (
            <Card
              title="Each run as a whole"
              note={Math.min(left.run.read, right.run.read) < 1 ? 'partial' : 'mean and 95% interval'}
            >
              <Bars
                rows={axisRows(left, right)}
                range={[left, right].flatMap(({ figures }) => figures.reward_range ?? [])}
              />
            </Card>
          )}
          <div class="panels">
            <Flips title="B is better on" flips={data.flipped.improved} total={data.improved} a={a} b={b} />
            <Flips title="B is worse on" flips={data.flipped.regressed} total={data.regressed} a={a} b={b} />
          </div>
        </>
      ) : (
        <Waiting error={error} />
      )}
    </>
  );
}
