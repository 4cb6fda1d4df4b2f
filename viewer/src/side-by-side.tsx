import type { VNode } from 'preact';
import type { Compared, RolloutView, TablePage } from '../../src/analysis/viewer/api.ts';
import { flipLink, type Pair, useRun } from './compare.tsx';
import { count } from './format.ts';
import { useApi, useKeys, useTitle } from './hooks.ts';
import { Crumbs, Reward, Steps, Waiting } from './parts.tsx';
import { Reading } from './reading.tsx';
import { RolloutBody, rolloutPace, Siblings } from './rollout.tsx';
import { address, changed, go, link } from './route.ts';

type SideProps = { readonly run: string; readonly side: 'a' | 'b'; readonly query: URLSearchParams };

function SideRollout({ run, name, side, query }: SideProps & { readonly name: string }): VNode {
  const { data, error } = useApi<RolloutView>(address(['runs', run, 'rollouts', name]), rolloutPace);
  const about = useRun(run)?.run;
  if (!data) return <Waiting error={error} />;
  const hrefOf = (key: string): string => changed({ [side]: key });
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
        <Siblings rollout={data} hrefOf={hrefOf} />
      </div>
      <RolloutBody
        key={`${data.key} ${data.rollout_hash}`}
        run={run}
        rollout={data}
        query={query}
        hrefOf={hrefOf}
        side={`_${side}`}
      />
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
  const { data } = useApi<Compared>(address(['compare', a, b]));
  const flips = data ? [...data.flipped.improved, ...data.flipped.regressed] : [];
  const at = flips.findIndex(({ task_a }) => task_a === tasks.a);
  const [previous = null, next = null] = [flips[at - 1], flips[at + 1]].map((flip) => flip && flipLink({ a, b }, flip));
  const back = link(['compare', a, b], undefined, { row: tasks.a });
  useTitle('Side by side');
  useKeys({ j: () => go(next), k: () => go(previous), Escape: () => go(back) });
  return (
    <Reading>
      {(rawSwitch) => (
        <>
          <div class="heading">
            <Crumbs trail={[['Comparison', back]]}>
              {at >= 0 && `Task ${count(at + 1)} of ${count(flips.length)}`}
            </Crumbs>
            <Steps previous={previous} next={next}>
              {rawSwitch}
            </Steps>
          </div>
          <div class="side-by-side" key={`${tasks.a} ${tasks.b}`}>
            <Side run={a} task={tasks.a} side="a" query={query} />
            <Side run={b} task={tasks.b} side="b" query={query} />
          </div>
        </>
      )}
    </Reading>
  );
}
