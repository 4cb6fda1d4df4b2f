/** A deep copy that, unlike `structuredClone`, keeps each object's class. */

/** The value holds state that no copy could carry. The message names it. */
export class Uncopyable extends Error {}

const PLAIN: ReadonlySet<unknown> = new Set([null, Object.prototype, Array.prototype]);
const usesPrivateFields = new WeakMap<object, boolean>();

/** No reflection shows a `#field`, so the class's source is the only evidence of one. */
function checkClass(prototype: object): void {
  for (let level = prototype; !PLAIN.has(level); level = Object.getPrototypeOf(level)) {
    if (!usesPrivateFields.has(level)) usesPrivateFields.set(level, /\.#[\w$]/.test(String(level.constructor)));
    if (usesPrivateFields.get(level)) throw new Uncopyable(`a ${level.constructor.name}, which has #private fields`);
  }
}

/** Dates, typed arrays and the like. */
function copyOfBuiltIn(value: object): object {
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  try {
    return structuredClone(value);
  } catch {
    throw new Uncopyable(`a ${value.constructor.name}`);
  }
}

function emptyLike(value: object): object | undefined {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  const builtIn =
    ArrayBuffer.isView(value) ||
    [Date, RegExp, ArrayBuffer, Promise, WeakMap, WeakSet].some((type) => value instanceof type);
  return builtIn ? undefined : {};
}

/** The copy is never frozen, and shares nothing with the value. Throws `Uncopyable`. */
export function copyOf<T>(value: T, copies = new Map<object, unknown>()): T {
  if (typeof value === 'function') throw new Uncopyable('a function');
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value) as T;
  const empty = emptyLike(value);
  const copy = empty ?? copyOfBuiltIn(value);
  copies.set(value, copy);
  if (!empty) return copy as T;
  if (value instanceof Map)
    for (const [key, item] of value) (copy as typeof value).set(copyOf(key, copies), copyOf(item, copies));
  if (value instanceof Set) for (const item of value) (copy as typeof value).add(copyOf(item, copies));
  for (const key of Reflect.ownKeys(value)) {
    if (key === 'length' && Array.isArray(value)) continue;
    const { value: item, get, set, enumerable } = Object.getOwnPropertyDescriptor(value, key) as PropertyDescriptor;
    if (get ?? set) throw new Uncopyable(`the accessor ${String(key)}`);
    Object.defineProperty(copy, key, { value: copyOf(item, copies), enumerable, writable: true, configurable: true });
  }
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.getPrototypeOf(copy)) return copy as T;
  checkClass(prototype);
  return Object.setPrototypeOf(copy, prototype);
}
