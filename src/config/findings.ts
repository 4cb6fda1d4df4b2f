import { UsageError } from '../contract/failure.ts';
import { LIMITS } from '../support/limits.ts';
import { nearest } from '../support/nearest.ts';
import { shownPath } from '../support/paths.ts';
import { redact } from '../support/secrets.ts';
import { childrenOf, type Extent, type Node, nodeAt, type Path, type Place } from './tree.ts';

const MOST_SHOWN = 100;

/** The end of a message: the nearest valid name if there is one, and else the given advice. */
export function hint(name: string, valid: Iterable<string>, otherwise: string): string {
  const close = nearest(name, valid);
  return close ? `did you mean "${close}"?` : otherwise;
}

/** Why a path leads nowhere, with the nearest key at the step that fails. */
export function whyAbsent(root: Node, path: Path, otherwise: string): string {
  const step = path.findIndex((_, index) => !nodeAt(root, path.slice(0, index + 1)));
  const parent = nodeAt(root, path.slice(0, step));
  return hint(path[step] ?? '', parent ? childrenOf(parent).map(([key]) => key) : [], otherwise);
}

/** Which limit a value passes, if any. */
export function excessOf({ nodes, characters, depth }: Extent): string | undefined {
  if (depth > LIMITS.depth) return `nests more than ${LIMITS.depth} levels deep`;
  if (nodes > LIMITS.yamlNodes) return `expands to more than ${LIMITS.yamlNodes} values`;
  return characters > LIMITS.rowBytes ? `expands to more than ${LIMITS.rowBytes} characters` : undefined;
}

export function sentence(place: Place | undefined, path: Path, message: string): string {
  const where = place && (place.kind === 'file' ? `${shownPath(place.file)}:${place.line}` : place.label);
  return `${where ? `${where}: ` : ''}${path.length > 0 ? `${path.join('.')} ` : ''}${message}`;
}

/** Gathers what is wrong with a config, so that the user hears all of it at once. */
export class Findings {
  readonly #problems = new Set<string>();
  readonly #warnings = new Set<string>();

  get count(): number {
    return this.#problems.size;
  }

  get problems(): string[] {
    return [...this.#problems];
  }

  get warnings(): string[] {
    return [...this.#warnings].map(redact);
  }

  /** The message goes on from the key: "is missing; add it". */
  problem(place: Place | undefined, path: Path, message: string): void {
    this.#problems.add(sentence(place, path, message));
  }

  warn(place: Place | undefined, path: Path, message: string): void {
    this.#warnings.add(sentence(place, path, message));
  }

  adopt(other: Findings): void {
    for (const problem of other.#problems) this.#problems.add(problem);
    for (const warning of other.#warnings) this.#warnings.add(warning);
  }

  /** Throws at once, with all that was found so far. */
  fatal(place: Place | undefined, path: Path, message: string): never {
    this.problem(place, path, message);
    throw this.#error();
  }

  throwIfAny(): void {
    if (this.count > 0) throw this.#error();
  }

  #error(): UsageError {
    const rest = this.count > MOST_SHOWN ? [`and ${this.count - MOST_SHOWN} more problems`] : [];
    return new UsageError([...[...this.#problems].slice(0, MOST_SHOWN).map(redact), ...rest]);
  }
}
