/** Checks that a session gives back what it took. */
import { setTimeout as delay } from 'node:timers/promises';
import { groupBy } from '../../rewards/metrics/statistics.ts';
import { LocalResources } from '../../runtime/local/resources.ts';
import { type Finding, failed, passed, type Subject, skipped } from './subject.ts';

const SESSIONS = 4;
/** A process that was told to end takes a moment to do so. */
const [LOOKS, LOOK_EVERY_MS] = [40, 25];

/** Node's names for what keeps a process alive. */
const RESOURCES: Readonly<Record<string, string>> = {
  ProcessWrap: 'a child process',
  TCPServerWrap: 'a listening port',
  TCPSocketWrap: 'a connection',
  Timeout: 'a timer',
};

const inUse = (): Map<string, string[]> => groupBy(process.getActiveResourcesInfo(), (kind) => kind);

/** What there is more of than before, by one a session at least. A pool that sessions share does not grow like that. */
async function leakSince(before: ReadonlyMap<string, readonly string[]>): Promise<string | undefined> {
  for (let look = 0; ; look++) {
    const now = inUse();
    const grown = (kind: string): boolean => (now.get(kind)?.length ?? 0) - (before.get(kind)?.length ?? 0) >= SESSIONS;
    const kind = Object.keys(RESOURCES).find(grown);
    if (!kind || look === LOOKS) return kind && RESOURCES[kind];
    await delay(LOOK_EVERY_MS);
  }
}

/** Runs after the other checks, so that it also sees the sessions that they caused. */
export async function sessionsClosed(subject: Subject): Promise<Finding> {
  const { link, definition, runtime, samples } = subject;
  const holders = [...runtime.instances.values()].filter((each) => each instanceof LocalResources);
  if (!(link instanceof LocalResources)) return skipped('its sessions are in another process');
  if (!holders.some(({ stateful }) => stateful)) return skipped('the server has no session');
  const [{ place, row }] = samples.good as [(typeof samples.good)[number]];
  const settle = (): Promise<unknown> =>
    subject.rollout('closeSession, so a session was never closed', () =>
      Promise.all(holders.map(({ sessions }) => sessions.settled())),
    );
  await settle();
  const before = inUse();
  for (let count = 0; count < SESSIONS; count++) await subject.rollout(place, (call) => link.open(row, call));
  await settle();
  for (const { name, sessions } of holders) {
    if (sessions.lastCloseError)
      return failed(`a session of ${name} was never closed, as closeSession failed: ${sessions.lastCloseError}`);
    if (sessions.size > 0)
      return failed(`${sessions.size} sessions of ${name} were never closed; pass context.call to open, or close them`);
  }
  const leak = await leakSince(before);
  if (!leak) return passed('every session was closed, and left no process, port, connection or timer');
  const fix = definition?.closeSession ? 'end it in closeSession' : 'add a closeSession that ends it';
  return failed(`${place}: each session left ${leak} that was never closed; ${fix}`);
}
