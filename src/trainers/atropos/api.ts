/** A client of Atropos's trajectory API. */

import { request as http } from 'node:http';
import { request as https } from 'node:https';
import { text } from 'node:stream/consumers';
import { UsageError } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import { isHttpUrl } from '../../support/http/url.ts';

const TIMEOUT_MS = 60_000;

export interface Registration {
  readonly status: string;
  readonly env_id: number;
  readonly wandb_name: string;
  readonly checkpoint_dir: string;
  readonly starting_step: number;
  readonly checkpoint_interval: number;
}

export interface Status {
  readonly current_step: number;
  /** In groups, as is `self_queue_size`. */
  readonly queue_size: number;
  readonly self_queue_size?: number;
}

/** The API answered, with an error. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export class TrajectoryApi {
  readonly #url: string;

  constructor(url: string) {
    if (!isHttpUrl(url)) {
      throw new UsageError('--env.rollout_server_url must be a URL, such as http://127.0.0.1:8000');
    }
    this.#url = url.replace(/\/+$/, '');
  }

  /** On `node:http`, because `/status-env` is a GET with a body, which `fetch` refuses to send. */
  call<T>(method: 'GET' | 'POST', route: string, body: object | undefined, signal: AbortSignal): Promise<T> {
    const payload = Buffer.from(body ? stringifyJson(body) : '');
    const headers = { 'content-type': 'application/json', 'content-length': payload.length };
    const send = this.#url.startsWith('https') ? https : http;
    return new Promise((resolve, reject) => {
      const request = send(this.#url + route, { method, headers, signal, timeout: TIMEOUT_MS }, (reply) => {
        const status = reply.statusCode ?? 0;
        const parse = (answer: string): T => {
          if (status !== 200) throw new ApiError(status, `${route} answered ${status}: ${answer.slice(0, 300)}`);
          return JSON.parse(answer);
        };
        text(reply).then(parse).then(resolve, reject);
      });
      request.on('timeout', () => request.destroy(new Error(`${route} gave no answer in ${TIMEOUT_MS / 1000} s`)));
      request.on('error', reject).end(payload);
    });
  }
}
