/** Checks of tools, and of the state that they change. */
import { sessionCapOf } from '../../config/hooks.ts';
import { Failure } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { Call, Session } from '../../contract/links.ts';
import type { Row } from '../../contract/wire.ts';
import { type Finding, failed, passed, replyOf, type Subject, skipped } from './subject.ts';
import { badCallsFor, type Script, scriptsFor } from './tool-scripts.ts';

const ROWS = 3;
/** Sessions that the check of isolation holds at once. */
const SIDE_BY_SIDE = 4;
const DONE = replyOf('Done.');
const NO_TOOLS = 'the rows offer no tools';
const UNREPEATABLE = "the server says that it cannot repeat (rescore: 'never')";

interface Trial {
  readonly place: string;
  readonly row: Row;
  readonly script: Script;
}

const trialsOf = ({ samples }: Subject): Trial[] =>
  samples.good.slice(0, ROWS).flatMap(({ place, row }) => scriptsFor(row).map((script) => ({ place, row, script })));

/** Runs the calls, and says what each gave. */
async function play(session: Session, script: Script, call: Call): Promise<string[]> {
  const seen: string[] = [];
  for (const { name, args } of script) {
    seen.push(`${name}(${stringifyJson(args)}) gave ${await session.callTool(name, args, call)}`);
  }
  return seen;
}

/** All that can be seen of a session: what its tools give, then its reward. */
async function observe(session: Session, script: Script, call: Call): Promise<string[]> {
  return [...(await play(session, script, call)), `the reward was ${(await session.verify(DONE, call)).reward}`];
}

function differenceOf(wanted: readonly string[], seen: readonly string[]): string | undefined {
  const at = wanted.findIndex((line, index) => line !== seen[index]);
  return at < 0 ? undefined : `${wanted[at]?.slice(0, 200)} in one, and ${seen[at]?.slice(0, 200)} in the other`;
}

export async function toolCalls(subject: Subject): Promise<Finding> {
  const careless = subject.samples.good.slice(0, 1).map((sample) => ({ ...sample, script: badCallsFor(sample.row) }));
  const trials = [...trialsOf(subject), ...careless];
  const count = trials.reduce((sum, { script }) => sum + script.length, 0);
  if (count === 0) return skipped(NO_TOOLS);
  for (const { place, row, script } of trials) {
    await subject.rollout(place, async (call) => {
      const session = await subject.link.open(row, call);
      for (const step of script) {
        await play(session, [step], call).catch((error: Failure) => {
          const given = `${error.message}, given ${stringifyJson(step.args)}`;
          throw error.with({ message: `${given}; refuse a bad call by the tool's schema, or with a ToolError` });
        });
      }
      await session.verify(DONE, call);
    });
  }
  return passed(`${count} calls, well-formed and not, crashed nothing`);
}

export async function isolation(subject: Subject): Promise<Finding> {
  const { link, definition, samples } = subject;
  if (definition?.rescore === 'never') return skipped(UNREPEATABLE);
  if ((sessionCapOf(subject.node) ?? SIDE_BY_SIDE) < SIDE_BY_SIDE)
    return skipped(`it takes ${SIDE_BY_SIDE} sessions at once, and the server allows fewer`);
  const scripted = trialsOf(subject);
  if (scripted.length === 0 && !definition?.session)
    return skipped(definition ? 'the server has no session' : NO_TOOLS);
  const trials = scripted.length > 0 ? scripted : samples.good.slice(0, ROWS).map((each) => ({ ...each, script: [] }));
  let compared = 0;
  for (const { place, row, script } of trials) {
    const stranger = samples.good.find((sample) => sample.row !== row)?.row ?? row;
    const difference = await subject.rollout(place, async (call) => {
      const first = await link.open(row, call);
      const alone = await observe(first, script, call);
      const second = await link.open(row, call);
      const untouched = await observe(second, [], call);
      await Promise.all([first.close(), second.close()]);
      const busy = await link.open(row, call);
      const idle = await link.open(row, call);
      const late = await link.open(row, call);
      if (stringifyJson(busy.seeded) !== stringifyJson(first.seeded)) return undefined;
      compared++;
      const began = await play(busy, script, call);
      const beside = await observe(idle, [], call);
      // State that seeding overwrites shows only when another row is seeded in between.
      await link.open(stranger, call);
      const after = await observe(late, script, call);
      const ended = [...began, ...(await observe(busy, [], call))];
      return differenceOf(untouched, beside) ?? differenceOf(alone, after) ?? differenceOf(alone, ended);
    });
    if (difference) {
      return failed(
        `${place}: two sessions did the same, yet ${difference}; keep state in the session, and seed randomness from the row (or set rescore: 'never')`,
      );
    }
  }
  if (compared === 0) return skipped('sessions of one row start differently, so they cannot be compared');
  return passed(`${compared} sessions behaved the same beside others as alone`);
}

export async function forks(subject: Subject): Promise<Finding> {
  const { link, definition } = subject;
  if (definition && !definition.session) return skipped('the server has no session');
  if (definition?.closeSession && !definition.forkSession)
    return skipped('its sessions are live, and it has no forkSession');
  if (definition?.rescore === 'never') return skipped(UNREPEATABLE);
  const trials = trialsOf(subject);
  if (trials.length === 0) return skipped(NO_TOOLS);
  for (const { place, row, script } of trials) {
    const finding = await subject.rollout(place, async (call) => {
      const original = await link.open(row, call);
      await play(original, script, call);
      const copy = await original.fork(call).catch((error: unknown) => {
        if (definition || !(error instanceof Failure) || (error.status ?? 500) >= 500) throw error;
      });
      if (!copy) return skipped('the server has no /fork_session');
      const difference = differenceOf(await observe(original, script, call), await observe(copy, script, call));
      const fix = definition?.forkSession
        ? 'have forkSession copy all state'
        : 'keep all state in the session, as plain data';
      return difference
        ? failed(`${place}: a session and its fork did the same, yet ${difference}; ${fix}`)
        : undefined;
    });
    if (finding) return finding;
  }
  return passed(`${trials.length} forks went on as their originals did`);
}
