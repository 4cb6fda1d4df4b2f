/** Times of day in minutes, and the windows that an event must keep to. */
import { Nullable, type Static, Type } from 'ng-gym';

export const Wanted = Type.Object({
  duration: Type.Number(),
  min_time: Type.String(),
  max_time: Type.String(),
  constraint: Nullable(Type.String()),
});
export type Wanted = Static<typeof Wanted>;

/** Of "14:30", "2:30pm" or "2pm". NaN for anything else. */
export function minutesOf(time: unknown): number {
  const [, hours, minutes, half] =
    (typeof time === 'string' && /^(\d+)(?: ?: ?(\d+))? ?([ap]m)?$/.exec(time.trim())) || [];
  if (minutes === undefined && !half) return Number.NaN;
  const hour = half ? (Number(hours) === 12 ? 0 : Number(hours)) + (half === 'pm' ? 12 : 0) : Number(hours);
  return hour * 60 + Number(minutes ?? 0);
}

function constrained({ constraint, duration }: Wanted): [from: number, until: number] {
  if (!constraint) return [-Infinity, Infinity];
  const [, word, first, second] = /^(before|after|at|between) (.+?)(?: and (.+))?$/.exec(constraint) ?? [];
  const time = word === 'between' || second === undefined ? minutesOf(first) : Number.NaN;
  if (word === 'before') return [-Infinity, time];
  if (word === 'after') return [time, Infinity];
  return [time, word === 'at' ? time + duration : minutesOf(second)];
}

/** The earliest start and the latest end of an event. NaN if the row's words cannot be read. */
export function windowOf(wanted: Wanted): [from: number, until: number] {
  const [from, until] = constrained(wanted);
  return [Math.max(from, minutesOf(wanted.min_time)), Math.min(until, minutesOf(wanted.max_time))];
}
