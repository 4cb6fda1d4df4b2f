import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Graph } from '../../config/graph.ts';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { parseJson } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { log } from '../../support/log.ts';
import { replaceFile } from '../../support/whole-file.ts';
import { failureDigest, type Job, type Outcome, storedIn } from '../attempt.ts';
import type { Plan } from '../plan.ts';
import { digestOf } from './digest.ts';
import { type RunFiles, realPath, runFiles } from './files.ts';
import { changedFiles } from './fingerprints.ts';
import { Journal, type Span } from './journal.ts';
import { takeLock } from './lock.ts';
import { configChanges, type Manifest, newManifest, type RunStatus, readManifest, writeManifest } from './manifest.ts';

export type OutputMode = 'new' | 'resume' | 'overwrite';

const pairOf = (row: Fields): string => `${row._ng_task_index}:${row._ng_rollout_index}`;
const hasContent = (path: string): boolean => Boolean(statSync(path, { throwIfNoEntry: false })?.size);
const START_AFRESH = 'restore that to resume, or start afresh with another --output (or --overwrite)';

/** The files of a run, with this process as their only writer. Each rollout is in exactly one of the two journals. */
export class RunStore {
  /** Digests by `task:rollout`. */
  readonly scored = new Map<string, Fields>();
  readonly failed = new Map<string, { readonly digest: Fields; readonly span: Span }>();
  #manifest!: Manifest;
  #journals: { readonly rollouts: Journal; readonly failures: Journal } | undefined;
  #unlock: () => void = () => {};

  private constructor(
    readonly files: RunFiles,
    private readonly mode: OutputMode,
  ) {}

  /** Claims an output and reads what an earlier run left. It discards nothing until `begin`. Throws `UsageError`. */
  static async open(output: string, mode: OutputMode, graph: Graph, plan: Plan): Promise<RunStore> {
    const store = new RunStore(runFiles(output), mode);
    const { files } = store;
    if (Object.values(files).some((path) => realPath(path) === realPath(plan.path))) {
      throw new UsageError(`the output ${output} would overwrite the input ${plan.path}; choose another --output`);
    }
    if (statSync(files.rollouts, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UsageError(`the output ${output} is a folder; name a file, such as ${output}/rollouts.jsonl`);
    }
    try {
      mkdirSync(dirname(files.rollouts), { recursive: true });
      store.#unlock = takeLock(files.lock, output);
      if (mode === 'new' && (existsSync(files.rollouts) || hasContent(files.failures))) {
        const found = existsSync(files.rollouts) ? output : files.failures;
        throw new UsageError(`${found} exists; pass --resume to go on with it, or --overwrite to replace it`);
      }
      const begun = mode === 'resume' && (hasContent(files.rollouts) || hasContent(files.failures));
      const earlier = begun ? readManifest(files.manifest) : undefined;
      store.#manifest = newManifest(graph, plan, earlier);
      if (begun) await store.#recover(earlier, plan);
      return store;
    } catch (error) {
      store.release();
      if (error instanceof UsageError || !(error as NodeJS.ErrnoException).syscall) throw error;
      if ((error as NodeJS.ErrnoException).code === 'ENOSPC') throw error;
      throw new UsageError(`cannot write ${output}: ${messageOf(error)}; choose another --output`);
    }
  }

  /** The same for a run and all its resumptions. */
  get id(): string {
    return createHash('sha1')
      .update(this.files.rollouts + this.#manifest.started_at)
      .digest('hex')
      .slice(0, 16);
  }

  begin(): void {
    const { files } = this;
    if (this.mode === 'overwrite')
      for (const path of [files.rollouts, files.failures]) if (hasContent(path)) truncateSync(path);
    rmSync(files.metrics, { force: true });
    this.#writeManifest('running');
    this.#open();
  }

  /** The answer of an earlier attempt, if only its scoring failed. */
  storedAnswer(pair: string): Job['stored'] {
    const span = this.failed.get(pair)?.span;
    return span && storedIn(parseJson(this.#open().failures.read(span).toString()) as Fields);
  }

  /** Writes an outcome, unless its rollout is already scored. Throws if the disk refuses. */
  record({ line, digest, failure }: Outcome): void {
    const pair = pairOf(digest);
    if (this.scored.has(pair)) return;
    if (failure) this.failed.set(pair, { digest, span: this.#open().failures.append(line) });
    else {
      this.#open().rollouts.append(line);
      this.scored.set(pair, digest);
      this.failed.delete(pair);
    }
  }

  /** Drops the failures that were since scored or retried, and records how the run ended. */
  finish(status: RunStatus): void {
    const { failures } = this.#open();
    const spans = [...this.failed.values()].map(({ span }) => span);
    if (spans.reduce((bytes, { length }) => bytes + length, 0) !== statSync(failures.path).size) {
      replaceFile(
        failures.path,
        (function* kept() {
          for (const span of spans) yield failures.read(span);
        })(),
      );
    }
    this.#writeManifest(status);
  }

  release(): void {
    try {
      this.#journals?.rollouts.close();
      this.#journals?.failures.close();
    } finally {
      this.#journals = undefined;
      this.#unlock();
    }
  }

  #open(): { readonly rollouts: Journal; readonly failures: Journal } {
    this.#journals ??= { rollouts: new Journal(this.files.rollouts), failures: new Journal(this.files.failures) };
    return this.#journals;
  }

  #writeManifest(status: RunStatus): void {
    const counts = { ...this.#manifest.counts, scored: this.scored.size, failed: this.failed.size };
    const finished_at = status === 'running' ? null : new Date().toISOString();
    writeManifest(this.files.manifest, { ...this.#manifest, status, counts, finished_at });
  }

  async #recover(earlier: Manifest | undefined, plan: Plan): Promise<void> {
    const { files } = this;
    const refuse = (what: string, ...details: string[]): never => {
      throw new UsageError([`cannot resume ${files.rollouts}: ${what}; ${START_AFRESH}`, ...details]);
    };
    if (!earlier) return refuse(`${files.manifest} is missing, so its tasks and config cannot be checked`);
    const [before, now] = [earlier.fingerprints, this.#manifest.fingerprints];
    const changes = [
      ...configChanges(earlier.reward_config, this.#manifest.reward_config),
      ...changedFiles(before?.prompts, now?.prompts).map((name) => `${name} was edited`),
    ];
    if (changes.length > 0) refuse('the config has changed in ways that can change a reward', ...changes);
    if (earlier.input.sha256 !== plan.sha256 && earlier.input.tasks_sha256 !== plan.tasks_sha256) {
      refuse(`the tasks in the input ${plan.path} have changed`, await this.#taskChange(earlier, plan));
    }

    // Not refused, since mending a crash and then retrying its failures is what a resume is for.
    for (const name of changedFiles(before?.code, now?.code)) {
      log.warn(`${name} has changed, and earlier rollouts keep their rewards; if its scoring changed, use --overwrite`);
    }

    const planned = (row: Fields): boolean =>
      Number(row._ng_rollout_index) < (plan.tasks.get(Number(row._ng_task_index))?.rollouts ?? 0);
    const { rollouts, failures } = this.#open();
    for await (const { row, number } of rollouts.recover()) {
      if (!planned(row))
        refuse(`line ${number} is rollout ${pairOf(row)}, which a lower --limit or --num-repeats leaves out`);
      if (this.scored.has(pairOf(row)))
        throw new UsageError(`${files.rollouts}:${number} repeats rollout ${pairOf(row)}; remove that line`);
      this.scored.set(pairOf(row), digestOf(row));
    }
    for await (const { row, start, length } of failures.recover()) {
      if (!this.scored.has(pairOf(row)))
        this.failed.set(pairOf(row), { digest: failureDigest(row), span: { start, length } });
    }
  }

  async #taskChange(earlier: Manifest, plan: Plan): Promise<string> {
    if (earlier.input.rows !== plan.rows)
      return `the run began with ${earlier.input.rows} rows, and now has ${plan.rows}`;
    for await (const { row } of this.#open().rollouts.recover()) {
      const index = Number(row._ng_task_index);
      if (plan.tasks.get(index)?.hash !== row._ng_task_hash)
        return `task ${index} (counting from 0) is not the one that was scored`;
    }
    return 'a task that has no score yet was edited';
  }
}
