import type { Graph, ServerNode } from '../../config/graph.ts';
import { Failure, UsageError } from '../../contract/failure.ts';
import { RowPreparer } from '../../runtime/rows/rows.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { suggest } from '../../support/nearest.ts';
import { redact } from '../../support/secrets.ts';
import { sessionsClosed } from './check-closing.ts';
import { finiteRewards, goldBeatsEmpty, oracle, sameReward } from './check-rewards.ts';
import { badBodies, frozenInputs, schemas } from './check-schemas.ts';
import { forks, isolation, toolCalls } from './check-sessions.ts';
import { agentsUsing, type Samples, samplesFor, withFoundTools } from './samples.ts';
import { rehearsalOf, StandIn } from './stand-in.ts';
import { type Finding, failed, type Limits, Subject, skipped } from './subject.ts';

const CHECKS: Readonly<Record<string, (subject: Subject) => Finding | Promise<Finding>>> = {
  schemas,
  bad_bodies: badBodies,
  finite_rewards: finiteRewards,
  same_reward: sameReward,
  gold_beats_empty: goldBeatsEmpty,
  oracle,
  tool_calls: toolCalls,
  session_isolation: isolation,
  forks,
  sessions_closed: sessionsClosed,
  frozen_inputs: frozenInputs,
};

export interface CheckResult extends Finding {
  readonly server: string;
  readonly check: string;
}

export interface CheckReport extends Record<Finding['status'], number> {
  /** No check failed. */
  readonly ok: boolean;
  readonly checks: readonly CheckResult[];
  readonly notes: readonly string[];
}

export interface CheckOptions extends Limits {
  readonly server?: string;
}

function chooseServers(graph: Graph, wanted: string | undefined): ServerNode[] {
  const nodes = [...graph.servers.values()];
  const named = (type: string, name: string | null | undefined, noun: string): ServerNode[] => {
    const all = nodes.filter((node) => node.type === type);
    const chosen = all.filter((node) => !name || node.name === name);
    if (chosen.length > 0 || !name) return chosen;
    throw new UsageError(
      `there is no ${noun} "${name}"; ${suggest(
        name,
        all.map((node) => node.name),
      )}`,
    );
  };
  const { agent_name } = graph.settings;
  const agents = named('responses_api_agents', agent_name, 'agent');
  return named('resources_servers', wanted, 'resources server').filter(
    ({ name }) => !agent_name || agentsUsing(graph, name).some((agent) => agents.includes(agent)),
  );
}

async function runChecks(subject: Subject): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  let obstacle: string | undefined;
  for (const [check, run] of Object.entries(CHECKS)) {
    if (run === oracle && !subject.definition?.oracle) continue;
    let finding: Finding;
    try {
      finding = obstacle && run !== frozenInputs ? skipped(obstacle) : await run(subject);
      if (run === frozenInputs && obstacle && finding.status === 'passed') finding = skipped(obstacle);
    } catch (error) {
      const { kind, message, fatal } = Failure.from(error, 'verifier_error');
      finding = kind === 'needs_judge' ? skipped(`it needs a real judge: ${message}`) : failed(message);
      if (fatal || kind === 'agent_timeout') obstacle = 'the server did not answer an earlier check';
    }
    if (subject.samples.good.length === 0) obstacle = 'no row can be used';
    results.push({ server: subject.node.name, check, status: finding.status, detail: redact(finding.detail) });
  }
  return results;
}

/** Tests a graph's resources servers against the contract. No policy is called, and no model is downloaded. */
export async function checkGraph(given: Graph, options: CheckOptions): Promise<CheckReport> {
  const standIn = new StandIn();
  const graph = rehearsalOf(given, standIn);
  const rows = new RowPreparer(graph);
  const chosen = chooseServers(graph, options.server);
  const notes = chosen.length === 0 ? ['The config has no resources server, so nothing was checked.'] : [];
  const checks: CheckResult[] = [];
  const work = new Map<ServerNode, Samples>();
  for (const node of chosen) {
    const { name } = node;
    const owner = chosen.find((other) => other !== node && other.refs.some((ref) => ref.name === name));
    const isPart = owner && agentsUsing(graph, name).length === 0;
    const samples = isPart ? undefined : await samplesFor(graph, node, rows);
    const why = isPart ? `it is exercised through ${owner.name}` : 'it has no example dataset; pass --input';
    if (samples) work.set(node, samples);
    else checks.push({ server: name, check: 'all', ...skipped(why) });
  }
  if (chosen.length > 0 && work.size === 0) {
    const names = chosen.map(({ name }) => name).join(', ');
    throw new UsageError(
      `there are no rows to check ${names} with; pass --input FILE, or list a dataset named example`,
    );
  }
  for (const [node, samples] of work) {
    let runtime: Runtime;
    try {
      runtime = await Runtime.start(graph, { use: [node.name], serve: 'used', rows });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      checks.push({ server: node.name, check: 'starts', ...failed(redact(error.message)) });
      continue;
    }
    try {
      const offered = await withFoundTools(runtime, node, samples, options.signal);
      checks.push(...(await runChecks(new Subject(runtime, node, offered, standIn, options))));
    } finally {
      await runtime.close();
    }
  }
  if (standIn.calls > 0) notes.push('No real judge is configured, so a stand-in that always says no took its place.');
  const count = (wanted: Finding['status']): number => checks.filter(({ status }) => status === wanted).length;
  const counts = { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
  return { ok: counts.failed === 0, ...counts, checks, notes };
}
