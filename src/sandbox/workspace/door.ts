/** The door of a workspace: a harness's requests come out through it, and nothing else does. */
import { readFileSync } from 'node:fs';
import { type Static, Type } from 'typebox';
import { AnyObject } from '../../contract/refs.ts';
import { builtFile } from '../../support/paths.ts';
import { shareNode } from './install.ts';
import { type JsonProgram, startJsonProgram } from './lines.ts';
import type { Variables, Workspace } from './workspace.ts';

const SCRIPT = '/logs/agent/door.mjs';
/** A call of `next` returns by then, well within a tool's deadline. */
const POLL_MS = 5000;

export interface HarnessLaunch {
  readonly command: readonly string[];
  readonly env: Variables;
  /** Written first, by absolute path. */
  readonly files: Readonly<Record<string, string>>;
  readonly stdin: string;
  /** A word that stands for the door's host and port in the command, the variables and the files. */
  readonly address: string;
}

export interface DoorRequest {
  readonly id: number;
  readonly method: string;
  readonly path: string;
  /** From either of the headers that carry one. */
  readonly key: string;
  readonly body: string;
}

export interface DoorReply {
  readonly id: number;
  readonly status: number;
  readonly type: string;
  readonly body: string;
}

/** The policy can forge any of these, so none is trusted further than the harness's own. */
export interface DoorEvent {
  readonly request?: DoorRequest;
  /** The id of a request whose sender has gone. */
  readonly left?: number;
  readonly exit?: { readonly exitCode: number; readonly output: string };
}

/** What an agent asks of a door, which may be in another process. */
export const DoorCall = Type.Object({
  probe: Type.Optional(Type.String({ description: 'A line to run first, whose end is the one event' })),
  launch: Type.Optional(AnyObject()),
  reply: Type.Optional(AnyObject()),
  stop: Type.Optional(Type.Boolean()),
});
export type DoorCall = Static<typeof DoorCall>;

export class Door {
  #program: JsonProgram | undefined;
  #events: DoorEvent[] = [];
  #wake = (): void => {};
  #lost: unknown;

  constructor(private readonly workspace: Workspace) {}

  /** Launches the harness, hands it a reply, or stops it. An empty call waits a while for what happens next. */
  async serve(call: DoorCall): Promise<DoorEvent[]> {
    if (call.probe) return [{ exit: await this.workspace.run(call.probe, { timeoutS: 60 }) }];
    if (call.launch) await this.#open();
    if (call.launch || call.reply || call.stop) {
      this.#program?.send(call);
      return [];
    }
    if (this.#events.length === 0 && !this.#lost) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        [this.#wake, timer] = [resolve, setTimeout(resolve, POLL_MS).unref()];
      });
      clearTimeout(timer);
    }
    if (this.#lost) throw this.#lost;
    return this.#events.splice(0);
  }

  async #open(): Promise<void> {
    const take = (event: DoorEvent): void => {
      this.#events.push(event);
      this.#wake();
    };
    await this.workspace.write({ [SCRIPT]: readFileSync(builtFile('src/sandbox/workspace/door.worker.ts'), 'utf8') });
    const node = await shareNode();
    this.#program = startJsonProgram(this.workspace, { command: [`${node}/node`, SCRIPT], alsoOnPath: node }, take);
    this.#program.ended.then(
      ({ exitCode, stderr }) => take({ exit: { exitCode, output: `the door ended: ${stderr}` } }),
      (error) => {
        this.#lost = error;
        this.#wake();
      },
    );
  }
}
