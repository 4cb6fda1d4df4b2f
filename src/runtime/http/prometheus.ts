import { AggregatorRegistry, Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Observer } from '../../contract/links.ts';

const buckets = [0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600, 3600];

/** What one runtime shows on `/metrics`. */
export interface Metrics extends Observer {
  /** This process's alone. */
  readonly own: Registry;
  /** Summed with those of its workers. */
  all(): Promise<Registry>;
}

export interface MetricSources {
  /** By resources server. */
  openSessions(): Iterable<readonly [string, number]>;
  ofWorkers?(): Promise<(readonly object[])[]>;
}

export function createMetrics({ openSessions, ofWorkers }: MetricSources): Metrics {
  const own = new Registry();
  const registers = [own];
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers });
  const seconds = (name: string, help: string, ...labelNames: string[]): Histogram =>
    new Histogram({ name, help, labelNames, buckets, registers });

  const attempts = counter('ng_model_attempts_total', 'Requests to endpoints, retries included', 'server', 'outcome');
  const attemptTime = seconds('ng_model_attempt_seconds', 'Time of one request to an endpoint', 'server');
  const tokens = counter('ng_model_tokens_total', 'Tokens that endpoints reported', 'server', 'direction');
  const rollouts = counter('ng_rollouts_total', 'Episodes, by ok or their kind of failure', 'agent', 'outcome');
  const rolloutTime = seconds('ng_rollout_seconds', 'Time of one episode', 'agent');
  const rewards = new Gauge({
    name: 'ng_reward_sum',
    help: 'Rewards of ok episodes',
    labelNames: ['agent'],
    registers,
  });
  new Gauge({
    name: 'ng_open_sessions',
    help: 'Sessions that a resources server holds',
    labelNames: ['server'],
    registers,
    collect() {
      for (const [server, count] of openSessions()) this.set({ server }, count);
    },
  });
  collectDefaultMetrics({ register: own });

  return {
    own,
    all: async () =>
      ofWorkers ? AggregatorRegistry.aggregate([await own.getMetricsAsJSON(), ...(await ofWorkers())]) : own,
    attempt(server, outcome, time) {
      attempts.inc({ server, outcome });
      attemptTime.observe({ server }, time);
    },
    tokens(server, input, output) {
      if (input > 0) tokens.inc({ server, direction: 'input' }, input);
      if (output > 0) tokens.inc({ server, direction: 'output' }, output);
    },
    episode(agent, outcome, time, reward) {
      rollouts.inc({ agent, outcome });
      rolloutTime.observe({ agent }, time);
      if (reward !== null) rewards.inc({ agent }, reward);
    },
  };
}
