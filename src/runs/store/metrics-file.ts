import type { ServerNode } from '../../config/graph.ts';
import type { AgentDefinition } from '../../contract/define.ts';
import { messageOf } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { AggregateMetrics, Fields } from '../../contract/wire.ts';
import { aggregateMetrics, aggregateTasks } from '../../rewards/metrics/aggregate.ts';
import { CONVERSATIONS } from '../../rewards/metrics/omitted.ts';
import { groupBy } from '../../rewards/metrics/statistics.ts';
import { reachableFrom } from '../../runtime/reach.ts';
import { nextInLine } from '../../runtime/rows/rows.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { replaceFile } from '../../support/whole-file.ts';
import { environmentName } from '../routing.ts';
import { agentOf } from '../summary.ts';
import { digestOf } from './digest.ts';
import { readLines } from './journal.ts';
import type { RunStore } from './store.ts';

const AGGREGATE_TIMEOUT_MS = 300_000;
const TASKS_A_WRITE = 100;

/** An agent's scored rollouts from the file, with more fields than their digests have. */
async function rowsWith(path: string, agent: string, wanted: (key: string) => boolean): Promise<Fields[]> {
  const rows: Fields[] = [];
  for await (const { row } of readLines(path)) if (row && agentOf(row) === agent) rows.push(digestOf(row, wanted));
  return rows;
}

async function metricsOf(
  runtime: Runtime,
  store: RunStore,
  agent: string,
  digests: Fields[],
  hurried: boolean,
): Promise<AggregateMetrics> {
  const nodes = reachableFrom(runtime.graph, [agent]).filter(({ type }) => type !== 'responses_api_models');
  if (hurried && nodes.some(({ placement }) => placement.kind !== 'local')) return aggregateMetrics(digests);
  try {
    // Upstream's servers may compute metrics from any field, so they get all but the conversations. Ours ask.
    const foreign = nodes.some(({ definition }) => !definition);
    const needed = new Set<string>();
    const wanted = (key: string): boolean => needed.has(key) || (foreign && !CONVERSATIONS.includes(key));
    const failures = digests.filter((row) => row.mask_sample);
    for (;;) {
      const rows =
        foreign || needed.size > 0 ? [...(await rowsWith(store.files.rollouts, agent, wanted)), ...failures] : digests;
      const metrics = await runtime
        .agent(agent)
        .aggregate(rows, { id: 'metrics', signal: AbortSignal.timeout(AGGREGATE_TIMEOUT_MS) });
      const lacking = metrics.needed_fields?.filter((key) => !needed.has(key)) ?? [];
      if (lacking.length === 0) return metrics;
      for (const key of lacking) needed.add(key);
    }
  } catch (error) {
    runtime.graph.log.warn(
      `${agent} could not compute its own metrics, so only the general ones are saved: ${messageOf(error)}`,
    );
    return aggregateMetrics(digests);
  }
}

/**
 * The same figures with one task in memory at a time. Undefined where that cannot be: another process, several seats, or
 * a hook that reads more than a digest has.
 */
function streamedMetrics(
  { graph }: Runtime,
  store: RunStore,
  agent: string,
  failures: Fields[],
): AggregateMetrics | undefined {
  const node = graph.servers.get(agent);
  const server = graph.servers.get((node && nextInLine(node)?.name) ?? '');
  const isLocal = [node, server].every((each) => each?.placement.kind === 'local' && each.definition);
  const definition = node?.definition as AgentDefinition;
  if (!node || !isLocal || Object.keys(definition.seats(node.config)).length > 1) return undefined;
  const owner = definition.metrics ? node : (server as ServerNode);
  const { metrics } = owner.definition as AgentDefinition;
  try {
    // A user's hook may rely on a task being the same object each time that it is read.
    const made = aggregateTasks(
      store.scored.tasksOf(agent),
      failures,
      metrics && ((tasks) => metrics(tasks, owner.config)),
      !owner.file,
    );
    return made.needed_fields ? undefined : made;
  } catch {
    return undefined;
  }
}

/** In pieces, with a line a task: as one string, the file of a million rollouts would be too long for V8. */
function* jsonOf(entries: readonly AggregateMetrics[]): Iterable<string> {
  yield '[';
  for (const [index, { group_level_metrics: tasks = [], ...rest }] of entries.entries()) {
    yield `${index > 0 ? ',' : ''}${stringifyJson(rest, 1).slice(0, -'\n}'.length)},\n "group_level_metrics": [`;
    for (let from = 0; from < tasks.length; from += TASKS_A_WRITE) {
      const lines = tasks.slice(from, from + TASKS_A_WRITE).map((task) => `\n  ${stringifyJson(task)}`);
      yield `${from > 0 ? ',' : ''}${lines.join()}`;
    }
    yield '\n ]\n}';
  }
  yield ']\n';
}

/** Writes NeMo Gym's metrics file, and gives each agent's key metrics. A `hurried` run asks no other process. */
export async function writeMetrics(
  runtime: Runtime,
  store: RunStore,
  hurried: boolean,
): Promise<Record<string, Fields>> {
  const failed = groupBy(
    [...store.failed.values()].map(({ digest }) => digest),
    agentOf,
  );
  const entries = [];
  for (const agent of new Set([...store.scored.agents, ...failed.keys()])) {
    if (agent === undefined) continue;
    const failures = failed.get(agent) ?? [];
    const relay = [...runtime.graph.servers.values()].find(
      (node) => node.type === 'environment_servers' && nextInLine(node)?.name === agent,
    );
    const { agent_metrics, key_metrics, group_level_metrics, repeat_level_metrics } =
      streamedMetrics(runtime, store, agent, failures) ??
      (await metricsOf(runtime, store, agent, [...store.scored.of(agent), ...failures], hurried));
    const node = runtime.graph.servers.get(agent);
    const environment = node && environmentName(runtime.graph, node);
    const names = { agent_ref: { name: agent }, _ng_environment: environment, _ng_environment_server: relay?.name };
    entries.push({ ...names, agent_metrics, key_metrics, group_level_metrics, repeat_level_metrics });
  }
  replaceFile(store.files.metrics, jsonOf(entries));
  return Object.fromEntries(entries.map(({ agent_ref, key_metrics }) => [agent_ref.name, key_metrics]));
}
