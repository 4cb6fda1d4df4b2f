/** A server's tasks: their workspaces, and what their oracles showed. */
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { BadRow, Failure, type Verdict } from 'ng-gym';
import { cachePath, makeOnce } from 'ng-gym/toolkit';
import { folderDigest, type Ran, type Workspace, type Workspaces } from 'ng-gym/workspace';
import type { Config } from './config.ts';
import { grade, gradeSolution, NO_PRECEDENT, type Precedent } from './grade.ts';
import type { HarborTask } from './task.ts';

export interface OracleRun {
  readonly verdict: Verdict;
  readonly precedent?: Precedent;
}

/** Runs the task's own solution in a workspace. */
export async function solve(workspace: Workspace, { solution, timeLimitS, path }: HarborTask): Promise<Ran> {
  if (!solution) throw new BadRow(`${path} has no solution/solve.sh; add one`);
  await workspace.copy({ from: solution.folder, to: '/solution' });
  const line =
    'chmod +x /solution/solve.sh 2> /dev/null; if [ -x /solution/solve.sh ]; then /solution/solve.sh; else "$0" /solution/solve.sh; fi';
  return workspace.run(line, { timeoutS: timeLimitS, env: solution.env });
}

async function awaitHealth(workspace: Workspace, { file }: HarborTask): Promise<void> {
  if (!file.environment?.healthcheck) return;
  const {
    command,
    interval_sec = 5,
    timeout_sec = 30,
    start_period_sec = 0,
    retries = 3,
  } = file.environment.healthcheck;
  const counted = performance.now() + start_period_sec * 1000;
  for (let failures = 0; ; await delay(interval_sec * 1000)) {
    const { exitCode, output } = await workspace.run(command, { timeoutS: timeout_sec });
    if (exitCode === 0) return;
    if (performance.now() >= counted && ++failures >= retries) {
      throw new Failure('sandbox_failed', `the task's healthcheck fails: ${output.slice(-300)}`);
    }
  }
}

export class Harbor {
  readonly #precedents = new Map<string, Promise<Precedent>>();
  readonly #closing = new AbortController();

  constructor(
    private readonly workspaces: Workspaces,
    private readonly config: Config,
  ) {}

  async open(task: HarborTask): Promise<Workspace> {
    const workspace = await this.workspaces.open(task.workspace);
    await awaitHealth(workspace, task).catch(async (error) => {
      await workspace.close();
      throw error;
    });
    return workspace;
  }

  async grade(workspace: Workspace, task: HarborTask, signal: AbortSignal): Promise<Verdict> {
    const precedent = await this.precedentOf(task);
    return this.workspaces.inTurn(signal, () => grade(workspace, task, precedent));
  }

  /** Runs the oracle, unless it has passed before. Throws `BadRow` if it earns less than 1. */
  precedentOf(task: HarborTask): Promise<Precedent> {
    let precedent = this.#precedents.get(task.path);
    if (!precedent) {
      precedent = this.#establish(task);
      this.#precedents.set(task.path, precedent);
      // Any other failure may pass.
      precedent.catch((error) => error instanceof BadRow || this.#precedents.delete(task.path));
    }
    return precedent;
  }

  /** First with all of its processes killed, as is safest; then with them kept, as some tasks need. */
  async runOracle(task: HarborTask): Promise<OracleRun> {
    const attempt = async (services: boolean): Promise<OracleRun> => {
      const workspace = await this.open(task);
      try {
        const { output } = await solve(workspace, task);
        const run = await gradeSolution(workspace, task, services).catch((error): OracleRun => {
          if (!(error instanceof Failure) || error.kind !== 'verifier_error') throw error;
          return { verdict: { reward: Number.NaN, grader_output: error.message } };
        });
        return { ...run, verdict: { ...run.verdict, solution_output: output } };
      } finally {
        await workspace.close();
      }
    };
    await this.workspaces.baseOf(task.workspace);
    return this.workspaces.inTurn(this.#closing.signal, async () => {
      const first = await attempt(false);
      return first.verdict.reward >= 1 ? first : attempt(true);
    });
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.workspaces.close();
  }

  async #establish(task: HarborTask): Promise<Precedent> {
    const base = await this.workspaces.baseOf(task.workspace);
    if (!task.solution) return NO_PRECEDENT;
    const { sandbox } = this.config;
    const facts = [folderDigest(task.path), base, sandbox, task.workspace, task.grading];
    const kept = cachePath('oracles', `${createHash('sha256').update(JSON.stringify(facts)).digest('hex')}.json`);
    if (existsSync(kept)) return JSON.parse(readFileSync(kept, 'utf8'));
    const { verdict, precedent } = await this.runOracle(task);
    if (!precedent || verdict.reward < 1) throw new BadRow(oracleProblem(task, verdict));
    // Without a cache, the next run only does this again.
    await makeOnce(kept, (path) => writeFile(path, JSON.stringify(precedent))).catch(() => {});
    return precedent;
  }
}

export function oracleProblem(
  { path, denied }: HarborTask,
  { reward, grader_output, solution_output }: Verdict,
): string {
  const end = (text: unknown): string => JSON.stringify(String(text).trim().slice(-400));
  const earned = Number.isNaN(reward) ? 'gets no reward' : `earns ${reward}`;
  const network = denied.length > 0 ? `; if it needs the network, set ${denied.join(' or ')} to true` : '';
  return `the oracle of ${path} ${earned}, where it must earn 1; mend its solution or its tests${network}. The solution wrote ${end(solution_output)}, and the grader ${end(grader_output)}`;
}
