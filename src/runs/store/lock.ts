import { readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { UsageError } from '../../contract/failure.ts';

interface Holder {
  readonly pid: number;
  readonly host: string;
  /** Tells this process from a later one with the same pid. */
  readonly born: string | null;
}

const HEARTBEAT_MS = 10_000;
/** A holder on another machine cannot be asked, so it counts as dead after missing this many beats. */
const MISSED_BEATS = 6;

/** When a process began, where the system says. Undefined if it is gone. */
function birthOf(pid: number): string | null | undefined {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ESRCH') return undefined;
  }
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z' ? undefined : (fields[19] ?? null);
  } catch {
    return null;
  }
}

/** The live process that holds a lock, if one does. */
export function lockHolder(path: string): Holder | undefined {
  const age = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  try {
    const holder: Holder = JSON.parse(readFileSync(path, 'utf8'));
    const alive = holder.host === hostname() ? birthOf(holder.pid) === holder.born : age < HEARTBEAT_MS * MISSED_BEATS;
    return alive ? holder : undefined;
  } catch {
    // An empty lock is being written this instant, or else its writer was killed.
    return age < 500 ? { pid: 0, host: hostname(), born: null } : undefined;
  }
}

/** Makes this process the only writer of a run, and gives the function that ends that. A dead holder's lock is taken. */
export function takeLock(path: string, output: string): () => void {
  const own: Holder = { pid: process.pid, host: hostname(), born: birthOf(process.pid) ?? null };
  for (;;) {
    try {
      writeFileSync(path, JSON.stringify(own), { flag: 'wx' });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    let holder = lockHolder(path);
    if (!holder) {
      // Moved aside and looked at again, in case another run has replaced the dead lock meanwhile.
      const aside = `${path}.${process.pid}`;
      try {
        renameSync(path, aside);
      } catch {
        continue;
      }
      holder = lockHolder(aside);
      if (holder) renameSync(aside, path);
      else rmSync(aside);
    }
    if (holder) {
      throw new UsageError(
        `another run (process ${holder.pid} on ${holder.host}) is writing ${output}; wait for it, or choose another --output`,
      );
    }
  }
  const beat = setInterval(() => {
    try {
      utimesSync(path, new Date(), new Date());
    } catch {}
  }, HEARTBEAT_MS).unref();
  return () => {
    clearInterval(beat);
    rmSync(path, { force: true });
  };
}
