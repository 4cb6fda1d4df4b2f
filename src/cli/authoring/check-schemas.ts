/** Checks of what a server takes in: rows, request bodies, and inputs that it must not change. */
import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../contract/json.ts';
import { isMasked } from '../../contract/rollout.ts';
import { tokenOf } from '../../runtime/http/guard.ts';
import { Peer } from '../../runtime/remote/peer.ts';
import { RESERVED_ROUTES } from '../../runtime/tools.ts';
import { checkSchema } from '../../support/schema.ts';
import { type Finding, failed, passed, type Subject, skipped } from './subject.ts';

const FROZEN = /read[- ]only|not extensible|Cannot (?:delete|redefine) property/;

export function schemas({ samples: { good, bad }, definition, runtime, node }: Subject): Finding {
  if (bad[0]) return failed(bad[0] + (bad.length > 1 ? ` (and ${bad.length - 1} more bad rows)` : ''));
  if (!definition)
    return passed(`${good.length} rows are well-formed requests; the server's own schema is not visible`);
  for (const [name, { parameters }] of Object.entries({ ...definition.tools, ...definition.routes })) {
    if (RESERVED_ROUTES.has(name)) return failed(`/${name} belongs to the runtime; rename the tool or route`);
    if (!isObject(parameters)) return failed(`${name} has no schema; make it with tool(Type.Object({…}), run)`);
    if (checkSchema(parameters, {}).some(({ type, loc }) => type === 'type' && loc.length === 0)) {
      return failed(`the arguments of ${name} are always an object; give it a Type.Object`);
    }
  }
  for (const { place, row } of good) {
    if (!isDeepStrictEqual(runtime.rows.prepare(node.name, { ...row }), row)) {
      return failed(`${place}: preparing the row again changes it; make prepare leave a prepared row as it is`);
    }
  }
  return passed(`${good.length} rows fit`);
}

export async function badBodies(subject: Subject): Promise<Finding> {
  const { runtime, node, samples } = subject;
  const { name, placement } = node;
  const token = placement.kind === 'url' ? placement.token : tokenOf(runtime.settings);
  const peer = new Peer({ name, url: runtime.urls[name] as string, token });
  const { response: _stored, ...row } = samples.good[0]?.row ?? { response: undefined };
  const bodies = {
    'a list for a body': [],
    'an empty body': {},
    'a row without a response': row,
    'a response that is a number': { ...row, response: 5 },
    'a response whose output is a number': { ...row, response: { output: 5 } },
  };
  try {
    for (const [what, body] of Object.entries(bodies)) {
      const reply = await subject.rollout(what, (call) => peer.send('verify', body, call));
      if (reply.status === 400 || reply.status === 422) continue;
      const result = reply.status === 200 ? peer.read('verify', reply, 'verifier_error') : undefined;
      if (!isObject(result) || !isMasked(result))
        return failed(`/verify answered ${reply.status} to ${what}; give a 422`);
    }
    return passed(`/verify refused ${Object.keys(bodies).length} malformed bodies`);
  } finally {
    await peer.close();
  }
}

/** Runs last: every check before it has handed the server frozen rows, responses and arguments. */
export function frozenInputs({ node, failures, samples }: Subject): Finding {
  if (node.placement.kind !== 'local') return skipped('a server in another process works on copies');
  const write = [...samples.bad, ...failures.map(({ message }) => message)].find((text) => FROZEN.test(text));
  if (write) return failed(`${write}; repeats share their inputs, so change a copy`);
  if (failures.length > 0) return skipped('calls that failed may have hidden a write');
  return passed('no row, response or argument was written to');
}
