import type { VNode } from 'preact';
import type { Environment, Estimate, KeyMetric, RunView } from '../../src/analysis/viewer/api.ts';
import { Bars, Histogram, type Measured } from './charts.tsx';
import { compact, count, fixed, interval, percent, plural } from './format.ts';
import { useApi, useKeys, useTitle } from './hooks.ts';
import { Card, Crumbs, FactList, FoldedCard, Notices, Stat, Status, Waiting } from './parts.tsx';
import { filtered, go, link, NO_FILTERS } from './route.ts';
import { pace } from './runs.tsx';
import { Table } from './table.tsx';

const BARS_SHOWN = 200;
const INTERVALS = 'mean and 95% interval';

const measured = (groups: Readonly<Record<string, Estimate>>): Measured[] =>
  Object.entries(groups)
    .slice(0, BARS_SHOWN)
    .map(([name, { mean, ci95 }]) => ({ name, mean, ci95 }));

/** An environment's name, or its agent's where two share one. */
const nameIn = (all: readonly Environment[], { name, agent }: Environment): string =>
  all.filter((other) => other.name === name).length > 1 ? agent : name;

function Headline({ figures, environments, key_metrics }: RunView): VNode {
  const overall = environments.length === 0 ? key_metrics.find(({ name }) => name === 'overall_score') : undefined;
  const { mean_reward, ci95, rollouts, tasks, failures, equal_rewards: equal } = figures;
  const [k, passed] = Object.entries(figures.pass_at_k).at(-1) ?? [];
  const tokens = Object.values(figures.tokens);
  const [input, output] = (['input_tokens', 'output_tokens'] as const).map((name) =>
    tokens.reduce((sum, used) => sum + used[name], 0),
  );
  return (
    <div class="card stats">
      {overall && (
        <Stat name={overall.name} value={fixed(overall.value)} tone="lead">
          the benchmark's total
        </Stat>
      )}
      <Stat name="Mean reward" value={fixed(mean_reward)} tone={overall ? undefined : 'lead'}>
        {ci95 && '95%: '}
        {interval(ci95)}
      </Stat>
      <Stat name="Scored" value={count(rollouts)}>
        on {plural(tasks, 'task')}
      </Stat>
      <Stat name="Failed" value={count(failures)} tone={failures > 0 ? 'warned' : undefined}>
        {failures > 0 ? 'left out of every mean' : 'none left out'}
      </Stat>
      {passed !== undefined && (
        <Stat name={`pass@${k}`} value={percent(passed)}>
          {k === '1' ? 'reward of 1 or more' : `pass@1 is ${percent(figures.pass_at_k[1] ?? 0)}`}
        </Stat>
      )}
      {equal && (
        <Stat name="Equal rewards" value={percent(equal.share)}>
          of tasks teach nothing
        </Stat>
      )}
      {!!output && (
        <Stat name="Tokens out" value={compact(output)}>
          {compact(input ?? 0)} in
        </Stat>
      )}
    </div>
  );
}

function Breakdowns({ figures, environments, query }: RunView & { readonly query: URLSearchParams }): VNode {
  const filter = (key: string, value: string): Pick<Measured, 'picked' | 'href'> => {
    const picked = query.get(key) === value;
    return { picked, href: filtered({ [key]: picked ? null : value }) };
  };
  const groups = Object.entries({
    environment: environments.map(
      (own): Measured => ({
        ...(own.estimate ?? { mean: null, ci95: null }),
        ...filter('agent', own.agent),
        name: nameIn(environments, own),
        failures: own.failures,
      }),
    ),
    axis: measured(figures.by_axis).map((row) => ({ ...row, ...filter('axis', row.name) })),
    seat: measured(figures.by_seat),
    component: measured(figures.reward_components),
  });
  return (
    <>
      {groups.map(
        ([name, rows]) =>
          rows.length > 0 && (
            <Card key={name} title={`By ${name}`} note={INTERVALS}>
              <Bars rows={rows} range={figures.reward_range} />
            </Card>
          ),
      )}
    </>
  );
}

function Details({ figures, environments, key_metrics }: RunView): VNode {
  const named = ({ agent, name }: KeyMetric): string => {
    const own = environments.find((each) => each.agent === agent);
    return own ? `${nameIn(environments, own)}: ${name}` : name;
  };
  const hardest = figures.rubric_items.filter(({ pass_rate }) => pass_rate < 1);
  return (
    <div class="panels">
      {key_metrics.length > 0 && (
        <FoldedCard title="Key metrics" note="as the environment computes them">
          <FactList facts={key_metrics.slice(0, BARS_SHOWN).map((metric) => [named(metric), fixed(metric.value)])} />
        </FoldedCard>
      )}
      {hardest.length > 0 && (
        <FoldedCard title="Hardest rubric items" note="passed, of those judged">
          {hardest.map(({ question, penalty, passed, judged }) => (
            <a class="line" key={question} href={filtered({ ...NO_FILTERS, q: question })} title={question}>
              <span>{penalty ? `Avoids the penalty: ${question}` : question}</span>
              <b>
                {count(passed)} / {count(judged)}
              </b>
            </a>
          ))}
        </FoldedCard>
      )}
      {figures.failures > 0 && (
        <FoldedCard title="Failures" note={Object.keys(figures.failures_by_kind).join(', ')}>
          {Object.entries(figures.failures_by_kind).map(([kind, own]) => (
            <a class="line" key={kind} href={filtered({ ...NO_FILTERS, status: 'failed', kind })} title={own.example}>
              <code class="warned">{kind}</code>
              <span class="muted">{own.example}</span>
              <b>{count(own.count)}</b>
            </a>
          ))}
        </FoldedCard>
      )}
    </div>
  );
}

export function Run({ id, query }: { readonly id: string; readonly query: URLSearchParams }): VNode {
  const { data, error } = useApi<RunView>(`/runs/${encodeURIComponent(id)}`, ({ run }) => pace(run));
  useTitle(data?.run.name);
  useKeys({ Escape: () => go(link(['runs'], undefined, { row: id })) });
  const partial =
    data && data.run.read < 1 && `These figures are partial: ${percent(data.run.read)} of the file has been read.`;
  return (
    <>
      <Crumbs />
      {data ? (
        <>
          <div class="heading">
            <div>
              <h1>{data.run.name}</h1>
              <p class="muted">{[data.run.model, data.run.agent].filter(Boolean).join(' · ')}</p>
            </div>
            <Status run={data.run} />
          </div>
          <Notices error={error} notices={[...(partial ? [partial] : []), ...data.run.notices]} />
          <Headline {...data} />
          <div class="panels">
            <Card title="Rewards" note="rollouts; pick a column to filter">
              <Histogram bins={data.run.histogram} failures={data.run.failures} query={query} />
            </Card>
            <Breakdowns {...data} query={query} />
          </div>
          <Details {...data} />
        </>
      ) : (
        <Waiting error={error} />
      )}
      {(data || !error) && (
        <Table
          id={id}
          query={query}
          settled={data !== undefined}
          environments={data?.environments.map((own) => [own.agent, nameIn(data.environments, own)]) ?? []}
          axes={Object.keys(data?.figures.by_axis ?? {}).slice(0, BARS_SHOWN)}
        />
      )}
    </>
  );
}
