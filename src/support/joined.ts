/** Texts that remember their parts, so that the JSON encoder can reuse its work on a part that it has met before. */

interface Joined {
  readonly key: string;
  readonly text: string;
  readonly parts: readonly string[];
}

/** A base class that stands for the object it is given, so that a subclass adds its private fields to that object. */
class Holder {
  constructor(holder: object) {
    // biome-ignore lint/correctness/noConstructorReturn: that is its whole purpose
    return holder;
  }
}

/** A private field is hidden as an entry in a WeakMap is, without slowing every garbage collection. */
class Marked extends Holder {
  #joined: Joined | undefined;

  static set(holder: object, joined: Joined): void {
    (#joined in holder ? holder : new Marked(holder)).#joined = joined;
  }

  static get(holder: object): Joined | undefined {
    return #joined in holder ? holder.#joined : undefined;
  }
}

/** The field that `withJoined` last set on an object. It may have been changed since. */
export const joinedIn: (holder: object) => Joined | undefined = Marked.get;

/**
 * Sets a field to a text made of parts, such as a filled template, and lets the encoder work from those parts.
 * @example withJoined({ role: 'user' }, 'content', template.parts(values))
 */
export function withJoined<T extends object, K extends string>(
  holder: T,
  key: K,
  parts: readonly string[],
): T & Record<K, string> {
  // Unlike join(), + makes no copy of the parts until the text is read.
  let text = '';
  for (const part of parts) text += part;
  Marked.set(holder, { key, text, parts });
  (holder as Record<string, unknown>)[key] = text;
  return holder as T & Record<K, string>;
}
