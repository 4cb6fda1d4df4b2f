import { answering, mock, modelRef, newCall, policy, resourcesRef, runtimeOf } from '../helpers/harness.ts';

/** One built-in server in this process. With `judge`, a mock that gives those replies is its judge. */
export async function serverOf(name, keys = {}, { judge, files } = {}) {
  const endpoint = judge && (await mock(judge));
  const block = { ...(endpoint && { judge_model_server: modelRef() }), ...keys };
  const runtime = await runtimeOf(
    { env: { resources_servers: { [name]: block } } },
    { values: endpoint ? policy(endpoint) : {}, files },
  );
  const link = runtime.link(resourcesRef('env'));
  return {
    link,
    requests: endpoint?.requests,
    prepare: (row) => runtime.rows.prepare('env', row, true),
    score: (row, reply) => link.score(row, typeof reply === 'string' ? answering(reply) : reply, newCall()),
  };
}

/** A judge that gives these texts in turn, and then the last one again. */
export const saying =
  (...texts) =>
  (_request, nth) => ({ text: texts[nth - 1] ?? texts.at(-1) });

export const calling = (...calls) => ({
  ...answering(''),
  output: calls.map(([name, args], n) => ({
    type: 'function_call',
    call_id: `call_${n}`,
    name,
    arguments: typeof args === 'string' ? args : JSON.stringify(args),
  })),
});
