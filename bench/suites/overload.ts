import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../src/contract/failure.ts';
import { sharedController } from '../../src/support/abort.ts';
import type { HttpReply } from '../../src/support/http/http.ts';
import { Transport } from '../../src/support/http/transport.ts';
import { LIMITS } from '../../src/support/limits.ts';
import { multichallengeTasks, policyFlags, startStandIn } from '../jobs.ts';
import { NG, Watched } from '../measure.ts';
import { atLeast, figure, type Suite } from '../suite.ts';

const EXTRA = 500;
const HOLD_MS = 60_000;
/** With a socket to each caller, this many to the endpoint fit within a common limit of 20,000 open files. */
const TO_ENDPOINT = 2048;

const suite: Suite = {
  title: 'Overload',
  method:
    `${LIMITS.inFlight + EXTRA} MultiChallenge rollouts are posted to one server, whose endpoint takes ${HOLD_MS / 1000} s and is ` +
    `given ${TO_ENDPOINT} calls at once. Health is checked while they are held. Needs ulimit -n of 20,000.`,
  async run({ data }) {
    const bodies = (await multichallengeTasks(data)).map((task) => Buffer.from(JSON.stringify(task)));
    const configs = ['configs/multichallenge.yaml', 'model_servers/openai_model/configs/openai_model.yaml'];
    const cap = `policy_model.responses_api_models.openai_model.max_concurrent_requests=${TO_ENDPOINT}`;
    const server = new Watched([
      ...NG,
      'run',
      ...configs,
      cap,
      '--port',
      '0',
      '--json',
      ...policyFlags(await startStandIn(HOLD_MS)),
    ]);
    const url =
      (await server.firstLine<{ servers: Record<string, string> }>()).servers.multichallenge_simple_agent ?? '';
    const [transport, controller] = [new Transport(url), sharedController()];
    const answered: HttpReply[] = [];
    const broken: string[] = [];
    for (let index = 0; index < LIMITS.inFlight + EXTRA; index++) {
      const request = {
        method: 'POST',
        path: '/run',
        headers: {},
        body: bodies[index % bodies.length],
        signal: controller.signal,
      } as const;
      transport.send(request).then(
        (reply) => answered.push(reply),
        (error) => broken.push(messageOf(error)),
      );
      if (index % 100 === 0) await fetch(`${url}/health`);
    }
    for (let waited = 0; answered.length < EXTRA && waited < 20_000; waited += 100) await delay(100);
    const asked = performance.now();
    const healthy = (await fetch(`${url}/health`)).ok;
    const healthMs = performance.now() - asked;
    const held = LIMITS.inFlight + EXTRA - answered.length - broken.length;
    const refused = answered.filter(({ status, headers }) => status === 503 && headers['retry-after']).length;
    const odd = broken[0] ?? answered.find(({ status }) => status !== 503)?.text.slice(-400);
    if (odd) console.error(`A request was neither held nor turned away: ${odd}`);
    controller.abort();
    await transport.close();
    if (!healthy) throw new Error('the server failed its health check');
    return [
      atLeast('rollouts held in flight', held, '', LIMITS.inFlight),
      atLeast('turned away with 503 and Retry-After', refused, '', EXTRA),
      figure('a health check meanwhile', healthMs, ' ms'),
      figure('peak memory', server.peakMb, ' MB'),
    ];
  },
};
export default suite;
