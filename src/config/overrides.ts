import { LIMITS } from '../support/limits.ts';
import { nearest } from '../support/nearest.ts';
import { HIDDEN, isSecretKey, rememberSecrets } from '../support/secrets.ts';
import { type Findings, whyAbsent } from './findings.ts';
import { GrammarError, parseValue, splitKey } from './grammar.ts';
import { follower } from './interpolate.ts';
import {
  childOf,
  clone,
  leaf,
  type MapNode,
  mapOf,
  merge,
  type Node,
  nodeAt,
  type Path,
  type Place,
  toPlain,
} from './tree.ts';

/** One `KEY=VALUE`, or one `~KEY`, which has no value. */
export interface Override {
  readonly path: Path;
  readonly value?: Node;
  readonly place: Place;
}

const SHAPE = /^(~|\+{0,2})([^=]*)(?:=(.*))?$/s;
/** `{question} Be brief.` is a template, not a broken map. */
const TEMPLATE = /^\s*\{[\w.]+\}/;
const LONGEST_LABEL = 200;
const SECRET_ENDINGS = ['key', 'apikey', 'token', 'secret', 'password'];
const SECRET_LOOK = /:\/\/.*@|api_?key|\b(?:sk-|hf_|nvapi-)\w{4}/i;

/** An override as a message may show it. A value that could hold a secret is left out. */
function labelOf(text: string): string {
  const cut = text.indexOf('=');

  // The key may be misspelt, which is often why the override is being shown.
  const words = text.split(/[^\w-]+/);
  const ending = text.slice(0, cut).split(/[._-]/).at(-1) ?? '';
  const misspelt = ending !== 'tokens' && nearest(ending, SECRET_ENDINGS);
  const secret = words.some(isSecretKey) || misspelt || SECRET_LOOK.test(text);
  const safe = secret ? text.replace(/(?<=[=:\s]).*/s, HIDDEN) : text;
  return `override ${safe.length > LONGEST_LABEL ? `${safe.slice(0, Math.min(LONGEST_LABEL, cut + 1 || 40))}…` : safe}`;
}

function readValue(text: string, place: Place): Node {
  if (TEMPLATE.test(text)) return leaf(text, place);
  const value = parseValue(text, place);
  return value.kind === 'list' && /^\[\[[^,'"]*\]\]$/.test(text) ? { ...value, text } : value;
}

/** Reads overrides in Hydra's syntax. A leading `+` or `++` changes nothing. */
export function parseOverrides(texts: readonly string[], findings: Findings): Override[] {
  return texts.flatMap((text): Override[] => {
    const place: Place = { kind: 'override', label: labelOf(text) };
    const [, sign, key = '', given] = SHAPE.exec(text.trim()) ?? [];
    const path = splitKey(key.trim());
    try {
      if (path.some((part) => !/^[^\s+~]\S*$/.test(part) || part === '__proto__') || path.length > LIMITS.depth) {
        throw new GrammarError('its key is not of the form a.b.c');
      }
      if (sign === '~') return [{ path, place }];
      if (given === undefined) throw new GrammarError('it has no "="');
      const value = readValue(given, place);
      rememberSecrets(toPlain(value), path.at(-1));
      return [{ path, value, place }];
    } catch (error) {
      if (!(error instanceof GrammarError)) throw error;
      findings.problem(place, [], `${error.message}; write KEY=VALUE, or KEY="'TEXT'" to keep a value as text`);
      return [];
    }
  });
}

/** Removes a key. False if it is not there. */
export function remove(root: MapNode, path: Path): boolean {
  const [parent, key] = [nodeAt(root, path.slice(0, -1)), path.at(-1) ?? ''];
  if (!childOf(parent, key)) return false;
  if (parent?.kind === 'map') parent.entries.delete(key);
  else if (parent?.kind === 'list') parent.items.splice(Number(key), 1);
  return true;
}

/** Lays one override over the config. Unlike a file, it can reach into a list: `datasets.0.name=x`. */
export function applyOverride(root: MapNode, { path, value, place }: Override, findings: Findings): void {
  if (!value) {
    if (remove(root, path)) return;
    findings.problem(place, path, `is not in the config; ${whyAbsent(root, path, 'drop the override')}`);
    return;
  }
  const follow = follower(root);
  const lay = (base: Node | undefined, depth: number): Node => {
    const key = path[depth];
    if (key === undefined) return merge(base, clone(value), follow);
    if (base?.kind === 'list') {
      const index = /^\d+$/.test(key) ? Number(key) : Number.NaN;
      if (index <= base.items.length) base.items[index] = lay(base.items[index], depth + 1);
      else findings.problem(place, path.slice(0, depth), `is a list; give an index from 0 to ${base.items.length}`);
      return base;
    }
    const map = base?.kind === 'map' ? base : ((base && follow(base)) ?? mapOf([], place));
    map.entries.set(key, lay(map.entries.get(key), depth + 1));
    return map;
  };
  lay(root, 0);
}
