import type { GroupPlace } from '../../contract/links.ts';

export interface Table<Member> {
  /** By index in the group. */
  readonly members: (Member | undefined)[];
}

/** Groups that still lack members. Two may have one id, as when a trainer plays a task twice at once. */
export class Lobby<Member, T extends Table<Member> = Table<Member>> {
  readonly #open = new Map<string, T[]>();

  /** Seats a member at the oldest table where its place is free, or at a new one. A full table leaves the lobby. */
  seat(
    place: GroupPlace,
    member: Member,
    open: (members: undefined[]) => T,
  ): { table: T; index: number; full: boolean } {
    const freeAt = ({ members }: T): number =>
      place.index === undefined ? members.indexOf(undefined) : members[place.index] ? -1 : place.index;
    const tables = this.#open.get(place.id) ?? [];
    const found = tables.find((each) => freeAt(each) >= 0);
    const table = found ?? open(Array.from({ length: place.size }));
    if (!found) this.#open.set(place.id, [...tables, table]);
    const index = freeAt(table);
    table.members[index] = member;
    const full = !table.members.includes(undefined);
    if (full) this.remove(place.id, table);
    return { table, index, full };
  }

  remove(id: string, table: T): void {
    const rest = this.#open.get(id)?.filter((each) => each !== table) ?? [];
    if (rest.length > 0) this.#open.set(id, rest);
    else this.#open.delete(id);
  }
}
