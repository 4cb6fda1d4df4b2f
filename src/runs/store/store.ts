import { createHash } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, rmSync, statSync, truncateSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname } from 'node:path';
import type { Graph } from '../../config/graph.ts';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { parseJson } from '../../contract/json.ts';
import type { UsageByModel } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { addUsage } from '../cost.ts';
import { failureDigest, type Outcome, pairOf, type Rollout, storedIn, unscored } from '../job.ts';
import { isPlanned, type Plan } from '../plan.ts';
import type { RunStatus } from './files.ts';
import { hasBegun, hasContent, type OutputMode, type RunFiles, realPath, runFiles } from './files.ts';
import { Journal, type Span, Tampered, unshare } from './journal.ts';
import { takeLock } from './lock.ts';
import { type Labels, type Manifest, newManifest, readManifest, writeManifest } from './manifest.ts';
import { cannotResume, checkUnchanged, recoverScored, type Unsound } from './recovery.ts';
import { ScoredDigests } from './scored.ts';

/** Held while rollouts run, whose connections may take every other, so that the files can still be finished. */
const SPARE_DESCRIPTORS = 8;

const FIXES: Readonly<Record<string, string>> = {
  ENOSPC: 'Free some disk space',
  EDQUOT: 'Free some disk space',
  EFBIG: 'Free some disk space, or raise ulimit -f',
};

/** The files of a run, with this process as their only writer. Each rollout is in exactly one of the two journals. */
export class RunStore {
  readonly scored: ScoredDigests;
  /** By `task:rollout`. */
  readonly failed = new Map<string, { readonly digest: Fields; readonly span: Span }>();
  #manifest!: Manifest;
  #journals: { readonly rollouts: Journal; readonly failures: Journal } | undefined;
  readonly #unlocks: (() => void)[] = [];
  readonly #spares: number[] = [];
  #unsound: readonly Unsound[] = [];

  private constructor(
    readonly files: RunFiles,
    private readonly mode: OutputMode,
  ) {
    this.scored = new ScoredDigests(files.rollouts);
  }

  /** Claims an output and reads what an earlier run left. It discards nothing until `begin`. Throws `UsageError`. */
  static async open(output: string, mode: OutputMode, graph: Graph, plan: Plan, labels?: Labels): Promise<RunStore> {
    const store = new RunStore(runFiles(output), mode);
    const { files } = store;
    const written = Object.values(files).map(realPath);
    const clash = plan.paths.find((path) => written.includes(realPath(path)));
    if (clash) throw new UsageError(`the output ${output} would overwrite the input ${clash}; choose another --output`);
    if (statSync(files.rollouts, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UsageError(`the output ${output} is a folder; name a file, such as ${output}/rollouts.jsonl`);
    }
    try {
      mkdirSync(dirname(files.rollouts), { recursive: true });
      // Another run may know the same file by another name.
      const locks = new Set([files.lock, runFiles(realPath(files.rollouts)).lock].map(realPath));
      for (const lock of locks) store.#unlocks.push(takeLock(lock, output));
      if (mode === 'new' && (existsSync(files.rollouts) || hasContent(files.failures))) {
        const found = existsSync(files.rollouts) ? output : files.failures;
        throw new UsageError(`${found} exists; pass --resume to go on with it, or --overwrite to replace it`);
      }
      for (const path of [files.rollouts, files.failures]) unshare(path);
      const begun = mode === 'resume' && hasBegun(files);
      const earlier = mode === 'resume' ? readManifest(files.manifest) : undefined;
      // A run that was cut short before its first line binds this one to nothing, but what it spent still counts.
      const fresh = newManifest(graph, plan, begun ? earlier : undefined, labels);
      store.#manifest = { ...fresh, discarded_usage: earlier?.discarded_usage };
      if (begun) await store.#recover(graph, plan, earlier);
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
    if (this.#unsound.length > 0) this.#dropUnsound();
    this.#writeManifest('running');
    this.#open();
    while (this.#spares.length < SPARE_DESCRIPTORS) this.#spares.push(openSync(devNull, 'r'));
  }

  /** No more rollouts will be recorded. */
  end(): void {
    for (const spare of this.#spares.splice(0)) closeSync(spare);
  }

  /** The answer of an earlier attempt, if only its scoring failed. */
  storedAnswer(pair: string): Rollout['stored'] {
    const span = this.failed.get(pair)?.span;
    return span && storedIn(parseJson(this.#open().failures.read(span).toString()) as Fields);
  }

  /** Writes a job's outcomes, a group's in one piece. Throws, with the fix, if the disk refuses or the file has changed. */
  record(outcomes: readonly Outcome[]): void {
    const { rollouts, failures } = this.#open();
    const fresh = outcomes.filter(({ digest }) => !this.scored.has(pairOf(digest)));
    const scored = fresh.filter(({ failure }) => !failure);
    try {
      for (const { line, digest, failure } of fresh)
        if (failure) this.failed.set(pairOf(digest), { digest, span: failures.append(line) });
      const [first, ...others] = scored.map(({ line }) => line);
      if (first) rollouts.append(others.length > 0 ? Buffer.concat([first, ...others]) : first);
      for (const { digest } of scored) {
        this.scored.add(digest);
        this.failed.delete(pairOf(digest));
      }
      rollouts.glance();
    } catch (error) {
      throw error instanceof Tampered ? error : this.explain(error, 'write');
    }
  }

  /**
   * Checks the books: the file holds what was written, and with `whole`, each planned rollout is in one of the two
   * files. Gives what is wrong.
   */
  audit(plan: Plan, whole: boolean): string | undefined {
    const { rollouts, failures } = this.#open();
    try {
      rollouts.verify();
      if (this.failed.size > 0) failures.verify();
    } catch (error) {
      if (!(error instanceof Tampered)) throw error;
      this.#manifest = { ...this.#manifest, foreign_lines: rollouts.foreignLines() };
      const copy = this.files.rollouts.replace(/(?:\.\w+)?$/, '_rescued$&');
      return `${error.message}${rollouts.rescue(copy) ? `. All that was scored is in ${copy}; put that in its place` : ''}`;
    }
    const made = this.scored.size + [...this.failed.values()].filter(({ digest }) => isPlanned(plan, digest)).length;
    return whole && made !== plan.rollouts
      ? `${plan.rollouts} rollouts were planned, and ${made} were made`
      : undefined;
  }

  /** All that the run has spent, as far as its files tell. */
  usage(): UsageByModel {
    return addUsage(this.#recordedUsage(), this.#manifest.discarded_usage);
  }

  #recordedUsage(): UsageByModel {
    const total = addUsage({}, this.scored.usage);
    for (const { digest } of this.failed.values()) addUsage(total, digest._ng_usage as UsageByModel);
    return total;
  }

  /** Drops the failures that were since scored or retried, and records how the run ended and what it `spent`. */
  finish(status: RunStatus, spent: UsageByModel): void {
    const discarded = Object.entries(addUsage(addUsage({}, spent), this.#recordedUsage(), -1));
    const discarded_usage = Object.fromEntries(discarded.filter(([, { calls }]) => calls > 0));
    this.#manifest = { ...this.#manifest, discarded_usage };
    const { failures } = this.#open();
    const spans = [...this.failed.values()].map(({ span }) => span);
    if (spans.reduce((bytes, { length }) => bytes + length, 0) !== failures.size) failures.keep(spans);
    this.#writeManifest(status);
  }

  explain(error: unknown, doing: 'write' | 'finish the files of'): Error {
    const fix = FIXES[String((error as NodeJS.ErrnoException).code)];
    return new Error(`cannot ${doing} ${this.files.rollouts}: ${messageOf(error)}${fix ? `. ${fix}` : ''}`);
  }

  release(): void {
    this.end();
    try {
      this.#journals?.rollouts.close();
      this.#journals?.failures.close();
    } finally {
      this.#journals = undefined;
      this.scored.close();
      for (const unlock of this.#unlocks.splice(0)) unlock();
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

  async #recover(graph: Graph, plan: Plan, earlier: Manifest | undefined): Promise<void> {
    const { files } = this;
    if (!earlier)
      throw cannotResume(files.rollouts, `${files.manifest} is missing, so its tasks and config cannot be checked`);
    const { rollouts, failures } = this.#open();
    await checkUnchanged(graph, plan, { earlier, now: this.#manifest }, rollouts);
    this.#unsound = await recoverScored(graph, plan, rollouts, this.scored, earlier);
    for await (const { row, start, length } of failures.recover(graph.log)) {
      if (!this.scored.has(pairOf(row)))
        this.failed.set(pairOf(row), { digest: failureDigest(row), span: { start, length } });
    }
  }

  /** A torn group's answers move to the failures, to be scored again with the rest of it. */
  #dropUnsound(): void {
    const { rollouts, failures } = this.#open();
    const kept: Span[] = [];
    let from = 0;
    for (const { why, ...span } of this.#unsound) {
      if (why === 'torn') {
        const { line, digest } = unscored(parseJson(rollouts.read(span).toString()) as Fields);
        this.failed.set(pairOf(digest), { digest, span: failures.append(line) });
      }
      kept.push({ start: from, length: span.start - from });
      from = span.start + span.length;
    }
    rollouts.keep([...kept, { start: from, length: rollouts.size - from }]);
  }
}
