/** What prime-rl's orchestrator asks, and which release of Verifiers it speaks. */
import { type Static, Type } from 'typebox';
import { isObject } from '../../contract/json.ts';
import { AnyObject, Nullable } from '../../contract/refs.ts';
import type { Fields } from '../../contract/wire.ts';
import { suggest } from '../../support/nearest.ts';
import { checkSchema } from '../../support/schema.ts';

/** The release of Verifiers whose replies are imitated. */
export type Framing = '0.3.1' | '0.4.0';

const Client = Type.Object({
  type: Type.Optional(Type.Enum(['train', 'eval'])),
  base_url: Nullable(Type.String()),
  api_key_var: Nullable(Type.String()),
  headers: Nullable(Type.Record(Type.String(), Type.String())),
  headers_from_env: Nullable(AnyObject()),
});

const RunRequest = Type.Object({
  task_data: AnyObject(),
  model: Nullable(Type.String()),
  client: Nullable(Client),
  sampling: Nullable(AnyObject()),
});
export type RunRequest = Static<typeof RunRequest>;

const UPGRADE = 'use verifiers 0.3.1 or 0.4.0 in the orchestrator (see docs/trainers.md)';

/** Methods of the releases up to 0.3.0, each with what took its place. */
const RETIRED: Readonly<Record<string, string>> = {
  info: 'the orchestrator now loads the tasks itself, with the taskset ng-taskset',
  run_rollout: 'send "run" with task_data',
  run_group: 'send "run" once for each episode of the group',
};

export const isRetired = (method: string, body: unknown): boolean =>
  Object.hasOwn(RETIRED, method) || (method === 'run' && isObject(body) && !body.task_data && 'task_idx' in body);

/** The error for a method that is retired or unknown. */
export function refusalOf(method: string): string {
  if (method === 'run') return `"run" with task_idx is retired; send task_data, and ${UPGRADE}`;
  if (Object.hasOwn(RETIRED, method)) return `the method "${method}" is retired: ${RETIRED[method]}; ${UPGRADE}`;
  return `there is no method "${method}"; ${suggest(method, ['health', 'run', 'cancel'])}`;
}

export function checkRun(body: unknown): RunRequest {
  const problems = checkSchema(RunRequest, body).map(({ loc, msg }) => `${loc.join('.') || 'the body'} ${msg}`);
  if (problems.length > 0) throw new Error(`"run": ${problems.join('; ')}`);
  return body as RunRequest;
}

/** Nothing on the wire names a version, but the published clients write out every field that they have. */
export function releaseOf(body: unknown): Framing | undefined {
  const { client, sampling } = isObject(body) ? body : ({} as Fields);
  if (!isObject(client) || !isObject(sampling)) return undefined;
  if ('headers_from_env' in client) return '0.4.0';
  const whole = ['temperature', 'top_p', 'reasoning_effort', 'max_tokens'].every((key) => key in sampling);
  return whole && 'headers' in client && !('timeout' in client) ? '0.3.1' : undefined;
}
