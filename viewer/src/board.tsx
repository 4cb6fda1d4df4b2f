import type { VNode } from 'preact';
import type { Board } from '../../src/analysis/viewer/api.ts';
import { count, fixed, interval } from './format.ts';
import { useApi, useKeys, useRowKeys, useTitle } from './hooks.ts';
import { Crumbs, Notices, Waiting } from './parts.tsx';
import { usePlace } from './place.ts';
import { go, link } from './route.ts';

function Cell({ cell }: { readonly cell: Board['cells'][number] | undefined }): VNode {
  if (!cell) return <span class="muted">–</span>;
  const { run, agent, best, below_best, mean_reward, shown_ci95, failures, not_run } = cell;
  const missing = [failures > 0 && `${count(failures)} failed`, not_run > 0 && `${count(not_run)} not run`].filter(
    Boolean,
  );
  return (
    <a
      class={best ? 'cell row-link best' : 'cell row-link'}
      href={link(['run', run], undefined, { agent })}
      data-row={`${run}.${agent ?? ''}`}
    >
      <b>
        {fixed(mean_reward)}
        {below_best && ' *'}
      </b>
      <small>{interval(shown_ci95)}</small>
      {missing.length > 0 && <small class="warned">{missing.join(', ')}</small>}
    </a>
  );
}

/** The table of `ng eval`, for all of the viewer's runs. */
export function Scoreboard({ query }: { readonly query: URLSearchParams }): VNode {
  const { data, error } = useApi<Board>('/board', () => 3000);
  useTitle('Models by benchmarks');
  useRowKeys();
  useKeys({ Escape: () => go(link(['runs'])) });
  usePlace(query, data !== undefined);
  return (
    <>
      <Crumbs />
      <div class="heading">
        <div>
          <h1>Models by benchmarks</h1>
          <p class="muted">
            Mean reward and 95% interval. The best is tinted, and * marks one that a paired test shows to be below it.
          </p>
        </div>
      </div>
      {data ? (
        <>
          <Notices error={error} notices={data.notices} />
          <div class="card flush">
            <table class="board">
              <thead>
                <tr>
                  <th>Model</th>
                  {data.benchmarks.map((benchmark) => (
                    <th key={benchmark}>{benchmark}</th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {data.models.map((model) => (
                  <tr key={model}>
                    <th scope="row">{model}</th>
                    {data.benchmarks.map((benchmark) => (
                      <td key={benchmark}>
                        <Cell cell={data.cells.find((cell) => cell.model === model && cell.benchmark === benchmark)} />
                      </td>
                    ))}
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        </>
      ) : (
        <Waiting error={error} />
      )}
    </>
  );
}
