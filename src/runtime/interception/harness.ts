/** Runs a harness behind a door, from its launch to its end. */
import { Failure, messageOf } from '../../contract/failure.ts';
import { isObject, parseOr } from '../../contract/json.ts';
import type { Call } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { estimateTokens } from '../../models/dialects/messages/request.ts';
import type { DoorCall, DoorEvent, DoorRequest, HarnessLaunch } from '../../sandbox/workspace/door.ts';
import { LONGEST_TIMER_MS, Scope, untilAborted } from '../../support/abort.ts';
import { isTooDeep } from '../../support/limits.ts';
import type { McpTools } from '../mcp.ts';
import { type Answer, DIALECTS, errorAnswer, jsonAnswer, type Question } from './dialects.ts';
import type { HarnessEnd, Interceptor } from './interceptor.ts';

export interface HarnessRun {
  door(call: DoorCall): Promise<readonly DoorEvent[]>;
  readonly launch: HarnessLaunch;
  /** The rollout's own. It opens nothing else. */
  readonly key: string;
  readonly modelName: string;
  readonly interceptor: Interceptor;
  /** Served at `/mcp`. */
  readonly tools?: McpTools;
  /** Seconds in which no call is being answered. Past them it is stopped, and what it did is scored. */
  readonly ownTimeS: number;
  /** Seconds in all. Past them the rollout fails. */
  readonly timeoutS?: number | null;
}

const LEFT = new Failure('cancelled', 'the harness left before its reply came');
const refusal = (status: number, message: string): Failure => new Failure('provider_refused', message, { status });

/** What to send back. Undefined at a cap. Throws what fails the rollout. */
async function answer(run: HarnessRun, request: DoorRequest, call: Call): Promise<Answer | undefined> {
  const { interceptor, tools } = run;
  const path = String(request.path).replace(/\?.*/s, '');
  const refuse = (status: number, message: string): Answer => {
    if (request.method === 'POST') interceptor.noteUnanswered(`${path}: ${message}`);
    return errorAnswer(refusal(status, message), path);
  };
  if (request.key !== run.key) return refuse(401, 'send the key in OPENAI_API_KEY');
  if (path === '/v1/models')
    return jsonAnswer({ object: 'list', data: [{ id: run.modelName, object: 'model', created: 0, owned_by: 'ng' }] });
  if (request.method !== 'POST') return refuse(405, 'send a POST');
  const body = parseOr(request.body);
  if (path === '/mcp' && tools) return (await import('../mcp.ts')).answerMcp(tools, body);
  let question: Question | undefined;
  try {
    if (!isObject(body) || isTooDeep(body)) throw new Error('the body must be a JSON object of modest depth');
    if (path === '/v1/messages/count_tokens') return jsonAnswer({ input_tokens: estimateTokens(body as Fields) });
    question = DIALECTS.get(path)?.(body);
  } catch (error) {
    return refuse(400, messageOf(error));
  }
  if (!question) return refuse(404, `the routes are ${[...DIALECTS.keys()].join(', ')}`);
  try {
    const reply = await interceptor.reply(question.asked, call);
    return reply && question.answer(reply);
  } catch (error) {
    if (!(error instanceof Failure) || error.kind !== 'context_overflow') throw error;
    return errorAnswer(error.with({ status: 400 }), path);
  }
}

/** Resolves when the harness has exited or been stopped. Any failure of the endpoint or of a tool rejects it at once. */
export async function runHarness(run: HarnessRun, call: Call): Promise<Pick<HarnessEnd, 'output' | 'stopCondition'>> {
  const { door, timeoutS } = run;
  const failure = (): Failure => new Failure('agent_timeout', `the harness passed its timeout_s of ${timeoutS}`);
  const whole = new Scope(call.signal, timeoutS ? { ms: timeoutS * 1000, failure } : undefined);
  const open = new Map<number, { readonly scope: Scope; readonly done: Promise<void> }>();
  let [ownMs, idleSince] = [0, performance.now()];
  let stopCondition: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  let stop = (): void => {};
  const stopped = new Promise<undefined>((resolve) => {
    stop = () => resolve(undefined);
  });
  const startClock = (): void => {
    idleSince = performance.now();
    const expire = (): void => {
      stopCondition = 'time_limit';
      stop();
    };
    timer = setTimeout(expire, Math.min(run.ownTimeS * 1000 - ownMs, LONGEST_TIMER_MS));
  };
  const take = (request: DoorRequest): void => {
    if (open.has(request.id)) return;
    if (open.size === 0) ownMs += performance.now() - idleSince;
    clearTimeout(timer);
    const scope = new Scope(whole.signal);
    const done = answer(run, request, { ...call, signal: scope.signal })
      .then(async (reply) => void (reply ? await door({ reply: { ...reply, id: request.id } }) : stop()))
      .catch((error) => void (scope.signal.aborted || whole.abort(Failure.from(error, 'agent_run_error'))))
      .finally(() => {
        scope.end();
        open.delete(request.id);
        if (open.size === 0) startClock();
      });
    open.set(request.id, { scope, done });
  };
  try {
    await door({ launch: { ...run.launch } });
    startClock();
    let exit: DoorEvent['exit'];
    for (let events: readonly DoorEvent[] | undefined = []; events && !exit; ) {
      events = await untilAborted(Promise.race([door({}), stopped]), whole.signal);
      for (const event of events ?? []) {
        if (isObject(event.request)) take(event.request);
        if (event.left) open.get(event.left)?.scope.abort(LEFT);
        exit ??= event.exit;
      }
    }
    await door({ stop: true });
    for (const { scope } of open.values()) scope.abort(LEFT);
    await untilAborted(Promise.all([...open.values()].map(({ done }) => done)), whole.signal);
    return { output: String(exit?.output ?? ''), stopCondition: exit ? undefined : stopCondition };
  } finally {
    whole.abort(LEFT);
    whole.end();
    await Promise.all([...open.values()].map(({ done }) => done));
    clearTimeout(timer);
  }
}
