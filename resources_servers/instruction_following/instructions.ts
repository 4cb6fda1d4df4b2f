import { BadRow, type Fields, messageOf } from 'ng-gym';
import { nearest, suggest } from 'ng-gym/toolkit';
import type { Check } from './check.ts';
import { FURTHER } from './further.ts';
import { IFEVAL } from './ifeval.ts';

export const CHECKS: ReadonlyMap<string, Check> = new Map(Object.entries({ ...IFEVAL, ...FURTHER }));

export type Instruction = (text: string) => boolean | Promise<boolean>;

/** A check with its kwargs, of which null ones count as absent. Throws `BadRow`, naming the instruction by its place. */
export function instructionOf(id: string, kwargs: Fields | null | undefined, place: number): Instruction {
  const found = CHECKS.get(id);
  if (!found) {
    const close = nearest(id, [...CHECKS.keys()]);
    const fix = close ? `did you mean "${close}"?` : "use one from this server's README, or set runtime: python";
    throw new BadRow(`instruction_id_list.${place} is "${id}", which is no known check; ${fix}`);
  }
  const bad = (problem: string): BadRow => new BadRow(`kwargs.${place} (${id}): ${problem}`);
  const names = Object.keys(found.kinds);
  const given = new Map(Object.entries(kwargs ?? {}).filter(([, value]) => value !== null));
  const stray = [...given.keys()].find((name) => !names.includes(name));
  if (stray)
    throw bad(`${stray} is not one of its kwargs; ${names.length > 0 ? suggest(stray, names) : 'it takes none'}`);
  const read: Record<string, unknown> = {};
  for (const [name, kind] of Object.entries(found.kinds)) {
    if (!given.has(name)) throw bad(`${name} is missing; add it`);
    try {
      read[name] = kind(given.get(name));
    } catch (error) {
      throw bad(`${name} ${messageOf(error)}`);
    }
  }
  const conflict = found.conflict?.(read as never);
  if (conflict) throw bad(conflict);
  return (text) => found.follows(text, read as never);
}
