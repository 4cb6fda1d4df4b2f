/** Runs one job, from one of NeMo Gym's own config files, on NeMo Gym and on ng. */
import { join } from 'node:path';
import type { Fields } from '../src/contract/wire.ts';
import { sharedController } from '../src/support/abort.ts';
import { Transport } from '../src/support/http/transport.ts';
import { type EnvironmentSpec, gymPackageFolder } from '../src/support/python-environment.ts';
import { type GymFolder, gymFolder } from './gym.ts';
import { expectRewards, IN_FLIGHT, policyFlags, writeTasks } from './jobs.ts';
import { freePort, measure, NG, ngUnder, Watched } from './measure.ts';

export interface Job {
  /** The resources server, and the name of its config file in NeMo Gym's package. */
  readonly server: string;
  readonly config: string;
  readonly agent: string;
  readonly tasks: readonly Fields[];
  readonly repeats: number;
  /** What every rollout must earn. */
  readonly reward: number;
  /** Further values of NeMo Gym's `env.yaml`. */
  readonly values?: Fields;
  /** For a server that needs more than NeMo Gym itself. */
  readonly environment?: EnvironmentSpec;
  /** The policy is NeMo Gym's vllm_model_for_training.yaml, on both sides. */
  readonly training?: boolean;
  readonly inFlight?: number;
}

export interface Served {
  readonly process: Watched;
  /** From launch until the head server is ready and every server has answered. */
  readonly readyMs: number;
  /** Where a trainer posts `/run`. */
  readonly url: string;
}

export interface Collected {
  readonly cpuMsPerRollout: number;
  readonly peakMb: number;
  /** With the servers' start-up too, where that is otherwise left out. */
  readonly wholeMsPerRollout?: number;
}

export class Versus {
  readonly rollouts: number;
  readonly tasksFile: string;

  private constructor(
    private readonly job: Job,
    private readonly standIn: string,
    private readonly gym: GymFolder,
    private readonly gymPort: number,
  ) {
    this.rollouts = job.tasks.length * job.repeats;
    this.tasksFile = writeTasks(join(gym.cwd, 'tasks.jsonl'), job.tasks);
  }

  static async prepare(job: Job, standIn: string, scratch: string): Promise<Versus> {
    const port = await freePort();
    const servers = [
      `resources_servers/${job.server}`,
      'responses_api_agents/simple_agent',
      `responses_api_models/${job.training ? 'vllm_model' : 'openai_model'}`,
    ];
    const policy = { policy_base_url: standIn, policy_api_key: 'dummy', policy_model_name: 'stand-in' };
    const gym = await gymFolder(
      join(scratch, 'gym'),
      servers,
      { ...policy, ...job.values, head_server: { host: '127.0.0.1', port } },
      job.environment,
    );
    return new Versus(job, standIn, gym, port);
  }

  get #config(): string {
    return join(
      gymPackageFolder(this.gym.python) ?? '',
      'resources_servers',
      this.job.server,
      'configs',
      this.job.config,
    );
  }

  /** The config files, for ng. */
  get configs(): string[] {
    const policy = join(
      gymPackageFolder(this.gym.python) ?? '',
      'responses_api_models/vllm_model/configs/vllm_model_for_training.yaml',
    );
    return [this.#config, ...(this.job.training ? [policy] : [])];
  }

  #output(side: 'ng' | 'nemo-gym'): string {
    return join(this.gym.cwd, `${side}.jsonl`);
  }

  #collectFlags(side: 'ng' | 'nemo-gym'): string[] {
    return [
      '--agent',
      this.job.agent,
      '-i',
      this.tasksFile,
      '-o',
      this.#output(side),
      '--num-repeats',
      `${this.job.repeats}`,
      '--concurrency',
      `${this.job.inFlight ?? IN_FLIGHT}`,
    ];
  }

  /** One process does it all, so its start-up is counted too. */
  async collectWithNg(...flags: string[]): Promise<Collected> {
    const { cpuMs, peakMb } = await measure([
      ...NG,
      'run',
      ...this.configs,
      ...this.#collectFlags('ng'),
      '--overwrite',
      ...policyFlags(this.standIn),
      ...flags,
    ]);
    await expectRewards(this.#output('ng'), this.rollouts, this.job.reward);
    return { cpuMsPerRollout: cpuMs / this.rollouts, peakMb };
  }

  /** The collector's whole life, and what the servers spend meanwhile. Their start-up is not counted. */
  async collectWithGym({ process }: Served): Promise<Collected> {
    const before = process.cpuMs();
    const collector = await measure(
      [this.gym.gym, 'eval', 'run', '--no-serve', ...this.#collectFlags('nemo-gym')],
      this.gym,
    );
    const cpuMs = collector.cpuMs + process.cpuMs() - before;
    await expectRewards(this.#output('nemo-gym'), this.rollouts, this.job.reward);
    return {
      cpuMsPerRollout: cpuMs / this.rollouts,
      wholeMsPerRollout: (cpuMs + before) / this.rollouts,
      peakMb: collector.peakMb + process.peakMb,
    };
  }

  async serveWithNg(nodeFlags: readonly string[] = []): Promise<Served> {
    const port = await freePort();
    return this.#whenReady(
      new Watched([...ngUnder(nodeFlags), 'run', ...this.configs, '--port', `${port}`, ...policyFlags(this.standIn)]),
      port,
    );
  }

  serveWithGym(): Promise<Served> {
    const policy = this.job.training ? [] : ['--model-type', 'openai_model'];
    const command = [this.gym.gym, 'env', 'start', ...policy, ...this.configs.flatMap((file) => ['--config', file])];
    return this.#whenReady(new Watched(command, this.gym), this.gymPort);
  }

  /** Posts each rollout to `/run` as a trainer does, and gives the servers' CPU ms for one. The caller's is not counted. */
  async drive({ process, url }: Served): Promise<number> {
    const { tasks, repeats, reward } = this.job;
    const transport = new Transport(url);
    const { signal } = sharedController();
    const queue = tasks.flatMap((task) => Array<string>(repeats).fill(JSON.stringify(task))).values();
    const before = process.cpuMs();
    const caller = async (): Promise<void> => {
      for (const body of queue) {
        const { text } = await transport.send({
          method: 'POST',
          path: '/run',
          headers: { 'content-type': 'application/json' },
          body,
          signal,
        });
        if (!(Math.abs(JSON.parse(text).reward - reward) < 1e-9))
          throw new Error(`${url}/run gave ${text.slice(0, 500)}`);
      }
    };
    await Promise.all(Array.from({ length: this.job.inFlight ?? IN_FLIGHT }, caller));
    const spent = process.cpuMs() - before;
    await transport.close();
    return spent / this.rollouts;
  }

  async #whenReady(process: Watched, port: number): Promise<Served> {
    const head = `http://127.0.0.1:${port}`;
    await process.untilOk(`${head}/readyz`);
    const instances = (await (await fetch(`${head}/server_instances`)).json()) as {
      process_name: string;
      url: string;
    }[];
    const readyMs = Math.max(...(await Promise.all(instances.map(({ url }) => process.untilOk(`${url}/health`)))));
    // The agent itself, which spares NeMo Gym the hop through its environment server.
    return { process, readyMs, url: instances.find(({ process_name }) => process_name === this.job.agent)?.url ?? '' };
  }
}
