/** The digests of a run's scored rollouts. Memory holds three numbers for each, and a scratch file the rest. */
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseJson, stringifyJson } from '../../contract/json.ts';
import type { UsageByModel } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { type Listing, NumberList } from '../../support/lists.ts';
import { addUsage } from '../cost.ts';
import { agentOf } from '../summary.ts';

/** So many stay as they are, which spares a short run the writing and reading. */
const KEPT_WHOLE = 4096;
/** Written at a time. */
const HELD_BYTES = 1 << 20;
/** So that a set of rollout indexes stays a small integer. */
const BITS = 30;

export class ScoredDigests implements Iterable<Fields> {
  readonly usage: UsageByModel = {};
  rewardSum = 0;
  /** For each run of `BITS` rollout indexes, and then by task: a bit for each that is scored. */
  readonly #marks: number[][] = [];
  /** In the order of their arrival. */
  readonly #places = new Map<string | undefined, NumberList>();
  readonly #starts = new NumberList();
  readonly #tasks = new NumberList();
  readonly #first: Fields[] = [];
  #held = Buffer.allocUnsafeSlow(HELD_BYTES);
  #written = 0;
  #end = 0;
  #fd: number | undefined;

  /** The file lies beside `output`, with no name, so nothing is left however the run ends. */
  constructor(
    private readonly output: string,
    private readonly keptWhole = KEPT_WHOLE,
  ) {}

  get size(): number {
    return this.#starts.length;
  }

  get agents(): (string | undefined)[] {
    return [...this.#places.keys()];
  }

  /** Takes `task:rollout`. */
  has(pair: string): boolean {
    const [task = 0, rollout = 0] = pair.split(':').map(Number);
    return Boolean(((this.#marks[Math.floor(rollout / BITS)]?.[task] ?? 0) >> (rollout % BITS)) & 1);
  }

  add(digest: Fields): void {
    const [task, rollout] = [Number(digest._ng_task_index), Number(digest._ng_rollout_index)];
    const word = Math.floor(rollout / BITS);
    const marks = this.#marks[word] ?? [];
    marks[task] = (marks[task] ?? 0) | (1 << (rollout % BITS));
    this.#marks[word] = marks;
    const places = this.#places.get(agentOf(digest)) ?? new NumberList();
    this.#places.set(agentOf(digest), places.push(this.size));
    this.#tasks.push(task);
    this.#starts.push(this.#end);
    if (this.#first.length < this.keptWhole) this.#first.push(digest);
    else this.#append(stringifyJson(digest));
    this.rewardSum += Number(digest.reward);
    addUsage(this.usage, digest._ng_usage as UsageByModel);
  }

  *[Symbol.iterator](): Iterator<Fields> {
    for (let place = 0; place < this.size; place++) yield this.#read(place);
  }

  *of(agent: string): Iterable<Fields> {
    for (const place of this.#places.get(agent)?.view() ?? []) yield this.#read(place);
  }

  /** An agent's rollouts by task, both in the order of their indexes. */
  tasksOf(agent: string): Listing<Fields[]> {
    const tasks = this.#tasks.view();
    const taskAt = (place: number | undefined): number => tasks[place as number] as number;
    const places = Uint32Array.from(this.#places.get(agent)?.view() ?? []).sort((a, b) => taskAt(a) - taskAt(b));
    const firsts = new NumberList();
    for (const [at, place] of places.entries())
      if (at === 0 || taskAt(place) !== taskAt(places[at - 1])) firsts.push(at);
    const starts = firsts.view();
    const at = (index: number): Fields[] =>
      Array.from(places.subarray(starts[index], starts[index + 1]), (place) => this.#read(place)).sort(
        (a, b) => Number(a._ng_rollout_index) - Number(b._ng_rollout_index),
      );
    return { length: starts.length, at };
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #append(json: string): void {
    const most = 3 * json.length;
    if (this.#end - this.#written + most > this.#held.length) this.#flush();
    const used = this.#end - this.#written;
    if (used + most > this.#held.length) this.#held = Buffer.concat([this.#held], 2 * (used + most));
    this.#end += this.#held.write(json, used);
  }

  /** If the disk refuses, they stay in memory, so that a run which it stops still gets its figures. */
  #flush(): void {
    try {
      if (this.#fd === undefined) {
        const folder = mkdtempSync(join(dirname(this.output), '.ng-'));
        this.#fd = openSync(join(folder, 'digests'), 'w+');
        rmSync(folder, { recursive: true });
      }
      const bytes = this.#held.subarray(0, this.#end - this.#written);
      if (writeSync(this.#fd, bytes, 0, bytes.length, this.#written) === bytes.length) this.#written = this.#end;
    } catch {}
  }

  #read(place: number): Fields {
    if (place < this.#first.length) return this.#first[place] as Fields;
    const [start, end = this.#end] = [this.#starts.at(place) as number, this.#starts.at(place + 1)];
    if (start >= this.#written)
      return parseJson(this.#held.toString('utf8', start - this.#written, end - this.#written)) as Fields;
    const bytes = Buffer.allocUnsafe(end - start);
    readSync(this.#fd as number, bytes, 0, bytes.length, start);
    return parseJson(bytes.toString()) as Fields;
  }
}
