/** Boxes on another machine: the client of a `code_runner`, and that server's side. */
import { randomUUID } from 'node:crypto';
import { type Static, Type } from 'typebox';
import { messageOf } from '../contract/failure.ts';
import { isObject, parseOr } from '../contract/json.ts';
import { AnyObject } from '../contract/refs.ts';
import { sharedController } from '../support/abort.ts';
import { Transport } from '../support/http/transport.ts';
import { type Box, type Boxes, type BoxReply, type BoxRequest, type Role, sandboxFailure } from './box.ts';
import { mostMemoryMb, type SandboxSettings } from './config.ts';

/** A box whose client has said nothing for this long is closed. */
const LEASE_MS = 60_000;
const MOST_LENT = 4096;

export const BoxCall = Type.Object({
  action: Type.Enum(['open', 'ask', 'renew', 'close']),
  role: Type.Optional(Type.Enum(['policy', 'checker'])),
  boxes: Type.Array(Type.String(), { default: [] }),
  request: Type.Optional(AnyObject()),
});
export type BoxCall = Static<typeof BoxCall>;

export class RemoteBoxes implements Boxes {
  readonly #url: URL;
  readonly #transport: Transport;
  readonly #headers: Record<string, string> = { 'content-type': 'application/json' };
  readonly #open = new Set<string>();
  readonly #ending = sharedController();
  readonly #renewing = setInterval(() => {
    if (this.#open.size > 0) this.#post({ action: 'renew', boxes: [...this.#open] }).catch(() => {});
  }, LEASE_MS / 4).unref();

  constructor(url: string, token?: string | null) {
    this.#url = new URL(`${url.replace(/\/+(?:run_code\/*)?$/, '')}/sandbox`);
    this.#transport = new Transport(this.#url.origin);
    if (token) this.#headers.authorization = `Bearer ${token}`;
  }

  async open(role: Role): Promise<Box> {
    const { box } = (await this.#post({ action: 'open', role, boxes: [] })) as { box: string };
    this.#open.add(box);
    return {
      ask: async (request) => (await this.#post({ action: 'ask', boxes: [box], request: { ...request } })) as BoxReply,
      close: () => this.#close([box]),
    };
  }

  async close(): Promise<void> {
    clearInterval(this.#renewing);
    await this.#close([...this.#open]);
    this.#ending.abort();
    await this.#transport.close();
  }

  /** If this fails, the leases lapse. */
  async #close(boxes: string[]): Promise<void> {
    const open = boxes.filter((box) => this.#open.delete(box));
    if (open.length > 0) await this.#post({ action: 'close', boxes: open }).catch(() => {});
  }

  async #post(json: BoxCall): Promise<object> {
    const where = `the code_runner at ${this.#url.origin}`;
    const timeoutMs = json.action === 'ask' ? undefined : LEASE_MS;
    const { status, text } = await this.#transport
      .send({
        method: 'POST',
        path: this.#url.pathname,
        headers: this.#headers,
        json,
        signal: this.#ending.signal,
        timeoutMs,
      })
      .catch((error) => Promise.reject(sandboxFailure(`${where} cannot be reached: ${messageOf(error)}`)));
    const body = parseOr(text);
    const isWhole = isObject(body) && (json.action === 'ask' ? 'exitCode' in body : 'box' in body);
    if (status === 200 && isWhole) return body;
    throw sandboxFailure(`${where} answered ${status}: ${text.slice(0, 500)}`);
  }
}

/** Lends a server's boxes to `remote` providers. */
export class BoxLender {
  readonly #lent = new Map<string, { readonly box: Box; readonly lapse: NodeJS.Timeout }>();

  constructor(
    private readonly open: (role: Role) => Promise<Box>,
    private readonly settings: SandboxSettings,
  ) {}

  async serve({ action, role = 'policy', boxes, request }: BoxCall): Promise<object> {
    if (action === 'open') {
      if (this.#lent.size >= MOST_LENT) throw sandboxFailure(`${MOST_LENT} sandboxes are open, which is the limit`);
      const [id, box] = [randomUUID(), await this.open(role)];
      this.#lent.set(id, { box, lapse: setTimeout(() => this.#close(id), LEASE_MS).unref() });
      return { box: id };
    }
    for (const id of boxes) this.#lent.get(id)?.lapse.refresh();
    if (action === 'close') await Promise.all(boxes.map((id) => this.#close(id)));
    if (action !== 'ask') return { box: null };
    const box = this.#lent.get(boxes[0] ?? '')?.box;
    if (!box) throw sandboxFailure('that sandbox is gone');
    const asked = request as unknown as BoxRequest;
    const most = mostMemoryMb(this.settings);
    if (asked.op === 'start' && !(asked.memoryMb <= most))
      throw sandboxFailure(
        `${asked.memoryMb} MB were asked for, and ${most} is the limit; raise sandbox.memory_mb here`,
      );
    return box.ask(asked);
  }

  async #close(id: string): Promise<void> {
    const { box, lapse } = this.#lent.get(id) ?? {};
    clearTimeout(lapse);
    this.#lent.delete(id);
    await box?.close();
  }
}
