import type { VNode } from 'preact';
import type { Compared, RolloutView, RunView, TablePage } from '../../src/analysis/viewer/api.ts';
import { Bars, type Measured } from './charts.tsx';
import { count, fixed, interval, plural, signed } from './format.ts';
import { useApi, useKeys, useRowKeys, useTitle } from './hooks.ts';
import { Card, Crumbs, Notices, Reward, Stat, Waiting } from './parts.tsx';
import { RolloutBody, Siblings } from './rollout.tsx';
import { address, changed, go, link } from './route.ts';
import { pace } from './runs.tsx';

type Pair = { readonly a: string; readonly b: string };

const VERDICTS: Readonly<Record<Compared['verdict'], string>> = {
  better: 'B is better than A',
  worse: 'B is worse than A',
  no_clear_difference: 'No clear difference',
  inconclusive: 'The comparison is inconclusive',
};

const useRun = (id: string): RunView | undefined => useApi<RunView>(address(['runs', id]), ({ run }) => pace(run)).data;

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
            href={link(['compare', a, b, flip.task_a, flip.task_b], undefined, { best: flip.b > flip.a ? 'b' : 'a' })}
          >
            <span>{flip.title}</span>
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

export function Compare({ a, b }: Pair): VNode {
  const { data, error } = useApi<Compared>(address(['compare', a, b]), () => 3000);
  const [left, right] = [useRun(a), useRun(b)];
  useTitle('Comparison');
  useRowKeys();
  useKeys({ Escape: () => go(link(['runs'])) });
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

type SideProps = { readonly run: string; readonly side: 'a' | 'b'; readonly query: URLSearchParams };

function SideRollout({ run, name, side, query }: SideProps & { readonly name: string }): VNode {
  const { data, error } = useApi<RolloutView>(address(['runs', run, 'rollouts', name]));
  const about = useRun(run)?.run;
  if (!data) return <Waiting error={error} />;
  return (
    <>
      <div class="heading">
        <div>
          <p class="sides">
            <a class={`side-${side}`} href={link(['run', run, data.key])}>
              <b>{side.toUpperCase()}</b> {about?.name}
            </a>
          </p>
          <h1>
            {data.id ?? `Task ${data.task}`} <Reward value={data.reward} />
          </h1>
        </div>
        <Siblings rollout={data} hrefOf={(key) => changed({ [side]: key })} />
      </div>
      <RolloutBody key={data.key} run={run} rollout={data} query={query} side={`_${side}`} />
    </>
  );
}

function Side({ task, ...props }: SideProps & { readonly task: string }): VNode {
  // The better run's best rollout beside the other's worst shows what changed.
  const sort = props.query.get('best') === props.side ? '-reward' : 'reward';
  const path = address(['runs', props.run, 'rollouts'], undefined, { task, sort });
  const { data, error } = useApi<TablePage>(path, ({ partial, matches }) =>
    partial && matches === 0 ? 500 : undefined,
  );
  const name = props.query.get(props.side) ?? data?.rows[0]?.key;
  const missing = data && !data.partial ? 'This run has no such task.' : undefined;
  return <div>{name ? <SideRollout name={name} {...props} /> : <Waiting error={error ?? missing} />}</div>;
}

/** One task's rollouts in two runs. */
export function SideBySide({
  a,
  b,
  tasks,
  query,
}: Pair & { readonly tasks: Pair; readonly query: URLSearchParams }): VNode {
  const back = link(['compare', a, b]);
  useTitle('Side by side');
  useKeys({ Escape: () => go(back) });
  return (
    <>
      <Crumbs trail={[['Comparison', back]]} />
      <div class="side-by-side">
        <Side run={a} task={tasks.a} side="a" query={query} />
        <Side run={b} task={tasks.b} side="b" query={query} />
      </div>
    </>
  );
}
