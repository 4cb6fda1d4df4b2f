import { BadRow, defineResourcesServer, type Fields, isObject, lastMessage, parseOr, Type, textOf } from 'ng-gym';
import { bracketed } from 'ng-gym/toolkit';
import { minutesOf, Wanted, windowOf } from './times.ts';

/** A list in which an object comes before any other bracket. */
const LIST_OF_OBJECTS = /\[[^[\]{]{0,200}\{/;

interface Event {
  readonly written: Fields;
  readonly start: number;
  readonly end: number;
}

function eventOf(written: unknown): Event | undefined {
  if (!isObject(written) || written.event_id === undefined || typeof written.duration !== 'number') return undefined;
  const start = minutesOf(written.start_time);
  return Number.isNaN(start) ? undefined : { written, start, end: start + written.duration };
}

/** Why the reply's calendar is not the wanted one, or `pass`. */
function reasonFor(answer: string, wanted: Readonly<Record<string, Wanted>>): string {
  const [text] = bracketed(answer, LIST_OF_OBJECTS);
  const list = text === undefined ? /\[\s*\]/.test(answer) && [] : parseOr(text);
  if (!Array.isArray(list)) return 'no_json_list';
  const events = list.flatMap((written) => eventOf(written) ?? []);
  if (events.length < list.length) return 'unreadable_event';
  const byId = new Map(events.map((event) => [String(event.written.event_id), event]));
  if (byId.size !== Object.keys(wanted).length) return 'different_number_of_events';
  // An event that is listed twice, word for word, is one event.
  const distinct = [...new Map(events.map((event) => [JSON.stringify(event.written), event])).values()];
  const clash = (a: Event, b: Event): boolean => a !== b && a.end > b.start && a.start < b.end;
  if (distinct.some((event) => distinct.some((other) => clash(event, other)))) return 'conflicting_events';
  const keepsTo = ([id, own]: [string, Wanted]): boolean => {
    const [event, [from, until]] = [byId.get(id), windowOf(own)];
    return event?.written.duration === own.duration && event.start >= from && event.end <= until;
  };
  return Object.entries(wanted).every(keepsTo) ? 'pass' : 'constraint_violated';
}

export default defineResourcesServer({
  description: "A day's calendar, which must hold every event within its constraints and without an overlap",
  task: Type.Object({ exp_cal_state: Type.Record(Type.String(), Wanted) }),

  checkTask({ exp_cal_state }) {
    const [id] = Object.entries(exp_cal_state).find(([, wanted]) => windowOf(wanted).some(Number.isNaN)) ?? [];
    if (id === undefined) return;
    throw new BadRow(
      `exp_cal_state.${id} has a time or a constraint that cannot be read; write 14:30 or 2:30pm, and "before T", "after T", "at T" or "between T and T"`,
    );
  },

  verify({ task, answer, response }) {
    const leaksThinking = textOf(lastMessage(response)?.content).includes('<think>');
    const reason = leaksThinking ? 'think_found' : reasonFor(answer, task.exp_cal_state);
    return { reward: Number(reason === 'pass'), reason };
  },
});
