import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inputItems, textOf } from '../../src/contract/items.ts';
import type { Fields, Row } from '../../src/contract/wire.ts';
import type { MockReply } from '../../src/models/mock/replies.ts';
import { startMock } from '../../src/models/mock/server.ts';
import { mean } from '../../src/rewards/metrics/statistics.ts';
import { gymPackageFolder, pythonEnvironment } from '../../src/support/python-environment.ts';
import { GYM_WITH_VERIFIERS } from '../gym.ts';
import { IN_FLIGHT } from '../jobs.ts';
import { median } from '../measure.ts';
import { atLeast, type Figure, figure, type Suite } from '../suite.ts';
import { Versus } from '../versus.ts';

const REPEATS = 200;
/** Under load, NeMo Gym's math grader passes its own time limit, or Math-Verify's, and scores a right answer 0. */
const PATIENT = {
  math_with_judge: {
    resources_servers: {
      math_with_judge: { library_verifier_timeout_seconds: 600, library_verifier_max_concurrency: 4 },
    },
  },
};
const WORKING = 'I take the parts of the question in turn, and check each against the others. '.repeat(12);

/** A value that fits one of the example rows' schemas. */
function instanceOf({ type, properties = {}, items = {} }: Fields): unknown {
  const [kind] = [type].flat();
  if (kind === 'array') return [instanceOf(items as Fields)];
  if (kind !== 'object') return kind === 'string' ? 'text' : 1;
  return Object.fromEntries(
    Object.entries(properties as Record<string, Fields>).map(([key, part]) => [key, instanceOf(part)]),
  );
}

const boxed = (row: Fields): string =>
  `${WORKING}\n\nSo the answer is \\boxed{${String(row.expected_answer).replace(/^\\\(|\\\)$/g, '')}}`;

/** These rows ask for their answer as a tool call. */
function filledIn({ schema_str, tool_name, tool_payload_key: key }: Fields): MockReply {
  const value = instanceOf(JSON.parse(String(schema_str)));
  return {
    tool_calls: [{ name: String(tool_name), arguments: JSON.stringify(key ? { [String(key)]: value } : value) }],
  };
}

/** Each server, with its config and the right reply to a row. */
const SERVERS: Readonly<Record<string, readonly [string, (row: Fields) => MockReply | string]>> = {
  structured_outputs: ['structured_outputs_json.yaml', filledIn],
  mcqa: ['mcqa.yaml', boxed],
  math_with_judge: ['math_with_judge.yaml', boxed],
};

const suite: Suite = {
  title: "The Nano recipe's native servers: ng and NeMo Gym 0.7.0",
  method:
    `NeMo Gym's configs and five example rows × ${REPEATS} for each server, a scripted model that answers rightly, ${IN_FLIGHT} ` +
    "in flight. ng's start-up is counted, and that of NeMo Gym's servers is not. The median of three runs of ng counts. " +
    'instruction_following is left out, since its requirements are in no package registry.',
  async run({ scratch }) {
    const home = join(gymPackageFolder(await pythonEnvironment(GYM_WITH_VERIFIERS)) ?? '', 'resources_servers');
    const [figures, ours, theirs]: [Figure[], number[], number[]] = [[], [], []];
    for (const [server, [config, replyTo]] of Object.entries(SERVERS)) {
      const lines = readFileSync(join(home, server, 'data/example.jsonl'), 'utf8')
        .trim()
        .split('\n');
      const tasks: Row[] = lines.map((line) => JSON.parse(line));
      const script = tasks.map(
        (row) => [textOf(inputItems(row.responses_create_params).at(-1)?.content as string), replyTo(row)] as const,
      );
      const model = await startMock({
        reply: ({ text, body }) =>
          JSON.stringify(body.input).includes('function_call_output')
            ? 'Done.'
            : (script.find(([prompt]) => text.includes(prompt))?.[1] ?? ''),
      });
      const job = {
        server,
        config,
        agent: `${server}_simple_agent`,
        tasks,
        repeats: REPEATS,
        reward: 1,
        environment: GYM_WITH_VERIFIERS,
        values: server in PATIENT ? PATIENT : {},
      };
      const versus = await Versus.prepare(job, model.url, join(scratch, server));
      const runs = [await versus.collectWithNg(), await versus.collectWithNg(), await versus.collectWithNg()];
      const served = await versus.serveWithGym();
      const [own, other] = [
        median(runs.map((run) => run.cpuMsPerRollout)),
        (await versus.collectWithGym(served)).cpuMsPerRollout,
      ];
      await Promise.all([served.process.stop(), model.close()]);
      figures.push(figure(`${server}, CPU per rollout: ng`, own, ' ms'), figure('  NeMo Gym', other, ' ms'));
      ours.push(own);
      theirs.push(other);
    }
    return [...figures, atLeast('All three, below NeMo Gym', mean(theirs) / mean(ours), '×', 15)];
  },
};
export default suite;
