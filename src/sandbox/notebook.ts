import pLimit from 'p-limit';
import { isObject, parseOr } from '../contract/json.ts';
import { type Box, endOf } from './box.ts';
import type { Sandboxes } from './sandboxes.ts';

/** For imports, and for the cell's own timer to fire first, which keeps its names. */
const SPARE_S = 3;

export interface CellResult {
  readonly stdout: string;
  readonly stderr: string;
  /** The value of its last expression, as text. */
  readonly result: string | null;
  readonly error: string | null;
}

/** A Python whose names last from one cell to the next. It takes a sandbox at its first cell, and stands still between them. */
export class Notebook {
  #box: Promise<Box> | undefined;
  #running = false;
  readonly #inTurn = pLimit(1);

  /** `imports` are modules by the name under which a cell may use them without an import. Each is loaded when a cell first does. */
  constructor(
    private readonly sandboxes: Sandboxes,
    private readonly imports: Readonly<Record<string, string>> = {},
  ) {}

  /** Cells take turns. */
  run(code: string, seconds: number): Promise<CellResult> {
    return this.#inTurn(() => this.#run(code, seconds));
  }

  /** It stays closed, if it ever ran. */
  async close(): Promise<void> {
    await this.#box?.then(
      (box) => box.close(),
      () => {},
    );
  }

  async #run(code: string, seconds: number): Promise<CellResult> {
    this.#box ??= this.sandboxes.openBox('policy');
    const used = Object.entries(this.imports).filter(([alias]) => new RegExp(`\\b${alias}\\s*\\.`).test(code));
    const line = JSON.stringify({ code, seconds, imports: Object.fromEntries(used) });
    const time = { cpuS: seconds + SPARE_S, idleS: seconds, mentions: line };
    const reply = await (await this.#box).ask(
      this.#running
        ? { op: 'send', process: 1, line, ...time }
        : this.sandboxes.start({ module: 'notebook', first: line }, { talks: true, ...time }),
    );
    const { stdout, stderr, exitCode } = reply;
    this.#running = exitCode === null;
    if (!this.#running) {
      return { stdout, stderr, result: null, error: `Python ended, as ${endOf(reply)}; its variables are lost` };
    }
    const said = parseOr(reply.line);
    const text = (value: unknown): string | null => (typeof value === 'string' ? value : null);
    const { result, error } = isObject(said) ? said : { result: null, error: 'the code gave no result' };
    return { stdout, stderr, result: text(result), error: text(error) };
  }
}
