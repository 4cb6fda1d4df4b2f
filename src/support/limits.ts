const MIB = 1024 * 1024;

/** Bounds on what users and peers send. Each is far above real use; past one, the input is refused at once. */
export const LIMITS = {
  /** An HTTP request's body, or an endpoint's reply. */
  bodyBytes: 256 * MIB,
  /** One line or row of a data file. */
  rowBytes: 64 * MIB,
  /** An image that a row names by its path. */
  imageBytes: 32 * MIB,
  /** Levels of nesting in a row, a request or a config. */
  depth: 200,
  /** Nodes that the aliases of one YAML file may expand to. */
  yamlNodes: 1_000_000,
  /** Requests that one server works on at once. The key `max_in_flight` changes it. */
  inFlight: 16_384,
  /** Open sessions on one resources server. The key `max_sessions` changes it. */
  sessions: 262_144,
} as const;

/** Whether a value nests more deeply than the limit. */
export function isTooDeep(value: unknown, room: number = LIMITS.depth): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  const children = Array.isArray(value) ? value : Object.values(value);
  // By index: an iterator is several times slower over a long list of token ids.
  for (let index = 0; index < children.length; index++) {
    const child = children[index];
    if (typeof child === 'object' && isTooDeep(child, room - 1)) return true;
  }
  return false;
}
