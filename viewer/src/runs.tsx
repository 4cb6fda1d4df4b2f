import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { RunCard } from '../../src/analysis/viewer/api.ts';
import { Sparkline } from './charts.tsx';
import { count, fixed, interval, plural, when } from './format.ts';
import { useApi, useRowKeys, useTitle } from './hooks.ts';
import { Notices, Status, Step, Waiting } from './parts.tsx';
import { usePlace } from './place.ts';
import { changed, link, type Route, replace } from './route.ts';

/** How soon to ask again about runs. Even a finished one may be resumed. */
export const pace = (...runs: readonly RunCard[]): number =>
  runs.some(({ read, status }) => read < 1 || status === 'running') ? 700 : 2500;

export function Runs({ path, query }: Route): VNode {
  const { data: runs, error } = useApi<RunCard[]>('/runs', (cards) => pace(...cards));
  const only = path.length === 0 && runs?.length === 1 ? runs[0] : undefined;
  useEffect(() => {
    if (runs && path.length === 0) replace(only ? link(['run', only.id]) : link(['runs'], query));
  }, [runs, path.length]);
  useTitle('Runs');
  useRowKeys();
  usePlace(query, runs !== undefined);
  if (!runs || only) return <Waiting error={error} />;

  const picked = query.get('pick')?.split('.') ?? [];
  const toggle = (id: string): void => {
    const next = picked.includes(id) ? picked.filter((each) => each !== id) : [...picked.slice(-1), id];
    replace(changed({ pick: next.join('.') }));
  };
  return (
    <>
      <div class="heading">
        <div>
          <h1>Runs</h1>
          <p class="muted">
            {plural(runs.length, 'run')}
            {runs.length > 1 && '. Tick two to compare them.'}
          </p>
        </div>
        {runs.length > 1 && <Step href={link(['board'])}>Models by benchmarks</Step>}
        {runs.length > 1 && (
          <Step href={picked.length === 2 ? link(['compare', ...picked]) : null}>Compare A and B</Step>
        )}
      </div>
      <Notices error={error} />
      <div class="card flush">
        <table class="runs">
          <thead>
            <tr>
              <th>
                <span class="unseen">Compare</span>
              </th>
              <th>Run</th>
              <th class="state">Status</th>
              <th class="number scored">Scored</th>
              <th class="number">Failed</th>
              <th class="spread">Rewards</th>
              <th class="number">Mean reward</th>
              <th class="number date">Date</th>
            </tr>
          </thead>
          <tbody>
            {runs.map((run) => (
              <tr key={run.id}>
                <td class="pick">
                  <label>
                    <input
                      type="checkbox"
                      aria-label={`Compare ${run.name}`}
                      checked={picked.includes(run.id)}
                      onChange={() => toggle(run.id)}
                    />
                    <b>{'AB'[picked.indexOf(run.id)]}</b>
                  </label>
                </td>
                <td class="wide">
                  <a class="row-link" href={link(['run', run.id])} data-row={run.id}>
                    {run.name}
                  </a>
                  <small>{[run.model, run.agent].filter(Boolean).join(' · ')}</small>
                </td>
                <td class="state">
                  <Status run={run} />
                  {run.status !== 'running' && run.notices.length > 0 && (
                    <small class="warned">{plural(run.notices.length, 'notice')}</small>
                  )}
                </td>
                <td class="number scored">
                  {count(run.rollouts)}
                  <small>{plural(run.tasks, 'task')}</small>
                </td>
                <td class={run.failures > 0 ? 'number warned' : 'number muted'}>{count(run.failures)}</td>
                <td class="spread">
                  <Sparkline bins={run.histogram} />
                </td>
                <td class="number">
                  <b>{fixed(run.mean_reward)}</b>
                  <small>{run.read < 1 ? 'partial' : interval(run.ci95)}</small>
                </td>
                <td class="number muted date">{when(run.date)}</td>
              </tr>
            ))}
          </tbody>
        </table>
        {runs.length === 0 && <p class="blank">No run yet. One that is written to the folder will appear here.</p>}
      </div>
    </>
  );
}
