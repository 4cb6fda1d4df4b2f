/** Names that say which process made a thing, so that a later one can remove what a killed one left. */
import { createHash } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

const PIDS = '/proc/self/ns/pid';

/** A process id means something only on one machine, and in one namespace. */
const machine = (): string =>
  createHash('sha1')
    .update(hostname() + (existsSync(PIDS) ? readlinkSync(PIDS) : ''))
    .digest('hex')
    .slice(0, 8);

/** The part of a name that marks it as this process's. */
export const ownerMark = (): string => `${machine()}-${process.pid}-`;

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Whether a name has a prefix, and then the mark of a process that has ended. */
export function isOrphan(name: string, prefix: string): boolean {
  const pid = name.startsWith(prefix) && new RegExp(`^${machine()}-(\\d+)-`).exec(name.slice(prefix.length))?.[1];
  return Boolean(pid) && !isRunning(Number(pid));
}
