/** Loading this module starts the counting. */
import { AggregatorRegistry, Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { counters } from '../../support/counters.ts';

export const registry: Registry = new Registry();
const registers = [registry];
const buckets = [0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600, 3600];

const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
  new Counter({ name, help, labelNames, registers });
const seconds = (name: string, help: string, ...labelNames: string[]): Histogram =>
  new Histogram({ name, help, labelNames, buckets, registers });

const attempts = counter('ng_model_attempts_total', 'Requests to endpoints, retries included', 'server', 'outcome');
const attemptTime = seconds('ng_model_attempt_seconds', 'Time of one request to an endpoint', 'server');
const tokens = counter('ng_model_tokens_total', 'Tokens that endpoints reported', 'server', 'direction');
const rollouts = counter('ng_rollouts_total', 'Episodes, by ok or their kind of failure', 'agent', 'outcome');
const rolloutTime = seconds('ng_rollout_seconds', 'Time of one episode', 'agent');
const rewards = new Gauge({ name: 'ng_reward_sum', help: 'Rewards of ok episodes', labelNames: ['agent'], registers });

new Gauge({
  name: 'ng_open_sessions',
  help: 'Sessions that a resources server holds',
  labelNames: ['server'],
  registers,
  collect() {
    for (const [server, count] of counters.sessions) this.set({ server }, count());
  },
});
collectDefaultMetrics({ register: registry });

/** This process's metrics, summed with those of its workers. */
export async function allMetrics(): Promise<Registry> {
  if (!counters.elsewhere) return registry;
  return AggregatorRegistry.aggregate([await registry.getMetricsAsJSON(), ...(await counters.elsewhere())]);
}

counters.observer = {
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
