import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Semaphore } from '../support/semaphore.ts';

const numbersIn = (...paths: string[]): number[] =>
  paths.filter(existsSync).flatMap((path) => readFileSync(path, 'utf8').trim().split(' ').map(Number));

/** The machine's cores, or a container's quota of them, which Node 20 does not see. */
export function usableCores(): number {
  const cgroup = '/sys/fs/cgroup';
  const [quota = 0, period = 1] = numbersIn(
    `${cgroup}/cpu.max`,
    `${cgroup}/cpu/cpu.cfs_quota_us`,
    `${cgroup}/cpu/cpu.cfs_period_us`,
  );
  return Math.min(availableParallelism(), quota > 0 ? Math.ceil(quota / period) : Number.POSITIVE_INFINITY);
}

const queues = new WeakMap<object, Map<number, Semaphore>>();

/** The queue for so many cores, which all the servers of one runtime share. */
export function coreQueue(host: object, cores: number): Semaphore {
  const own = queues.get(host) ?? new Map<number, Semaphore>();
  const queue = own.get(cores) ?? new Semaphore(cores);
  queues.set(host, own.set(cores, queue));
  return queue;
}
