/** The watchdog's thread. It counts its own ticks, so that a machine that slept is not taken for a stall. */
import { writeSync } from 'node:fs';
import { Session } from 'node:inspector';
import { workerData } from 'node:worker_threads';
import { INTERRUPT, STALL_ADVICE, TICK_MS, type WatchOrders } from './stall.ts';

/** A main thread that does not answer for this long is inside a system call, where only a kill reaches it. */
const UNANSWERED_S = 5;

const { beats, cpuSeconds, seconds, servers, parent } = workerData as WatchOrders;
const cpuNow = (): number => process.cpuUsage().user / 1e6;
let [lastBeat, heldS, cpuBefore] = [-1, 0, 0];
/** When the question that is still open was put. */
let askedAtS: number | undefined;

function interrupt(): void {
  const session = new Session();
  session.connectToMainThread();
  askedAtS = heldS;
  session.post('Runtime.evaluate', { expression: `${INTERRUPT}(${lastBeat}, ${Math.floor(heldS)})` }, () => {
    askedAtS = undefined;
    session.disconnect();
  });
}

setInterval(() => {
  const beat = Atomics.load(beats, 0);
  if (beat !== lastBeat) [lastBeat, heldS, cpuBefore] = [beat, 0, cpuNow()];
  else heldS += TICK_MS / 1000;
  // A child leads its process group.
  if (parent !== undefined && process.ppid !== parent && heldS >= 1) process.kill(-process.pid, 'SIGKILL');
  if (heldS <= seconds && Math.min(heldS, cpuNow() - cpuBefore) <= cpuSeconds) return;
  if (askedAtS === undefined) return interrupt();
  if (heldS - Math.max(askedAtS, seconds) < UNANSWERED_S) return;
  const whose = servers.join(' or ');
  writeSync(2, `error: a call of ${whose} has blocked its process for ${Math.floor(heldS)} s. ${STALL_ADVICE}\n`);
  process.kill(process.pid, 'SIGKILL');
}, TICK_MS);
