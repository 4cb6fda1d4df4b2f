/** Plays the episode that one `run` request asks for. */

import type { ServerNode } from '../../config/graph.ts';
import { allAgents } from '../../config/graph.ts';
import { groupScorerOf } from '../../config/hooks.ts';
import { type Episode, leadTrace, sealEpisode } from '../../contract/episode.ts';
import { BadRow, Failure, UsageError } from '../../contract/failure.ts';
import { isObject, parseJson } from '../../contract/json.ts';
import type { Fields, Row } from '../../contract/wire.ts';
import { present } from '../../models/dialects/fields.ts';
import { groupBy } from '../../rewards/metrics/statistics.ts';
import { withRoots } from '../../runs/datasets/roots.ts';
import { rowShaper } from '../../runs/datasets/shape.ts';
import { environmentName } from '../../runs/routing.ts';
import { taskHash } from '../../runs/tasks.ts';
import { Gatherer } from '../../runtime/groups/gatherer.ts';
import { groupSizeOf, noGroupSize } from '../../runtime/groups/place.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { log } from '../../support/log.ts';
import { type EpisodeFigures, prefixed, rewardFigures, seatFigures, summarize, transcript } from '../figures.ts';
import { agentsOf } from '../policy.ts';
import { chatOf } from '../replies.ts';
import type { SampleOptions } from '../samples.ts';
import type { Tracker } from '../trackers/tracker.ts';
import { type Policies, withSampling } from './policies.ts';
import type { RunRequest } from './requests.ts';
import { type WireEpisode, wireEpisode } from './wire.ts';

const EPISODES_A_REPORT = 256;
const ROLLOUTS_SHOWN = 8;

interface Played {
  readonly phase: 'train' | 'eval';
  readonly task: string;
  readonly summary: EpisodeFigures;
}

/** The one agent that is served. Throws if there are several, or if its episodes do not fit the wire. */
export function servedAgent(graph: Runtime['graph']): ServerNode {
  const [agent, ...others] = agentsOf(graph);
  if (!agent || others.length > 0) {
    const names = allAgents(graph).map(({ name }) => name);
    throw new UsageError(
      `prime-rl is served one agent; ${names.length > 0 ? `pass --agent with one of ${names.join(', ')}` : 'the config has none'}`,
    );
  }
  if (agent.impl === 'best_of_g_agent') {
    const fix = 'use step_agent, as configs/rubiks_cube.yaml does';
    throw new UsageError(`${agent.name} makes a group a turn, and prime-rl groups whole episodes itself; ${fix}`);
  }
  const scorer = groupScorerOf(agent, graph.servers);
  if (scorer && groupSizeOf(scorer, graph.settings) === undefined)
    throw new UsageError(`${noGroupSize(scorer)} to the orchestrator's group size, since its requests do not say it`);
  return agent;
}

/** Our taskset sends a row as JSON text, which keeps its big integers. Any other task's data is the row itself. */
function recordOf(data: Fields): Fields {
  const row = typeof data.row === 'string' && data.row.startsWith('{') ? parseJson(data.row) : data.row;
  return isObject(row) ? row : present(data);
}

export class Episodes {
  /** The environment's name. */
  readonly name: string;
  readonly #agent: ServerNode;
  readonly #gatherer: Gatherer;
  readonly #shape: (record: Fields) => Fields;
  #played: Played[] = [];
  #rows: (string | number)[][] = [];
  #count = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly policies: Policies,
    private readonly tokens: SampleOptions,
    private readonly tracker: Tracker,
  ) {
    const { graph } = runtime;
    this.#agent = servedAgent(graph);
    this.#gatherer = new Gatherer(runtime.agent(this.#agent.name), runtime);
    this.name = environmentName(graph, this.#agent);
    this.#shape = rowShaper(graph.settings, withRoots(graph.folders, graph));
  }

  /** A failure is an episode that is not ok, as it is for Verifiers' own server. */
  async run(id: string, request: RunRequest, signal: AbortSignal): Promise<WireEpisode> {
    const call = { id, signal, policy: this.policies.for(request) };
    const phase = request.client?.type === 'train' ? 'train' : 'eval';
    let [episode, task] = [sealEpisode(id, this.name, []), ''];
    let wire: WireEpisode;
    try {
      const row = this.#rowOf(request);
      task = taskHash(row);
      episode = await this.#gatherer.member(row, call, `${phase} ${request.model}`);
      wire = wireEpisode(episode, this.name, request.task_data, phase === 'train' ? this.tokens : undefined);
    } catch (error) {
      episode = sealEpisode(episode.id, this.name, episode.traces, Failure.from(error, 'agent_run_error'));
      wire = wireEpisode(episode, this.name, request.task_data);
    }
    if (!signal.aborted) this.#record(phase, task, episode);
    return wire;
  }

  /** Reports the episodes since the last report. The wire has no trainer's step, so the step counts episodes. */
  report(): void {
    if (this.#played.length === 0) return;
    const metrics = {};
    for (const [phase, played] of groupBy(this.#played, (each) => each.phase)) {
      const tasks = [...groupBy(played, ({ task }) => task).values()].map((all) => all.map(({ summary }) => summary));
      Object.assign(metrics, prefixed(`${phase}/`, rewardFigures(tasks)), seatFigures(phase, this.name, tasks));
    }
    const tables = { rollouts: { columns: ['text', 'score'], rows: this.#rows } };
    [this.#played, this.#rows] = [[], []];
    this.tracker.log({ step: this.#count, metrics, tables });
  }

  #rowOf({ task_data, sampling }: RunRequest): Row {
    try {
      const row = this.runtime.rows.prepare(this.#agent.name, this.#shape(recordOf(task_data)));
      const params = { ...row.responses_create_params, ...this.runtime.settings.responses_create_params };
      // An agent in another process learns of the sampling only from its row.
      const local = this.#agent.placement.kind === 'local';
      return { ...row, responses_create_params: local ? params : withSampling(params, sampling ?? {}) };
    } catch (error) {
      throw new BadRow(`task ${task_data.idx ?? 'data'}: ${(error as Error).message}`);
    }
  }

  #record(phase: Played['phase'], task: string, episode: Episode): void {
    const [error] = episode.errors;
    if (error?.failure_kind === 'token_ids_missing') {
      log.warnOnce(
        'the policy gives no token ids; serve it with vLLM or SGLang, or pass --retokenize --tokenizer NAME',
      );
    } else if (error) log.warnOnce(`some episodes fail with ${error.failure_kind}; the orchestrator is told why`);
    const trace = episode.ok && this.#rows.length < ROLLOUTS_SHOWN && leadTrace(episode);
    if (trace) this.#rows.push([transcript(chatOf(trace)), trace.reward as number]);
    this.#count++;
    if (this.#played.push({ phase, task, summary: summarize(episode) }) >= EPISODES_A_REPORT) this.report();
  }
}
