import { statSync } from 'node:fs';
import {
  isAlias,
  isMap,
  isScalar,
  LineCounter,
  type ParsedNode,
  parseDocument,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { messageOf, UsageError } from '../contract/failure.ts';
import { LIMITS } from '../support/limits.ts';
import { shownPath } from '../support/paths.ts';
import { readText } from '../support/text.ts';
import { excessOf, type Findings, hint } from './findings.ts';
import { yamlScalar } from './scalars.ts';
import { clone, extentOf, isSet, leaf, type MapNode, mapOf, type Node, type Path, type Place } from './tree.ts';

const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|merge)$/;

/** The parser's own messages can quote the text, which may be a key, so each kind has a sentence here. */
const SYNTAX_ADVICE: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'a tab is used to indent; use spaces',
  MULTIPLE_DOCS: 'a second document starts here; remove the "---", or use two files',
  BLOCK_AS_IMPLICIT_KEY: 'a key follows a value; line up the indentation, or quote a value that holds ": "',
  MULTILINE_IMPLICIT_KEY: 'a key runs over several lines; write "key: value", with a space after the colon',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no known escape; double it, or use single quotes',
  RESOURCE_EXHAUSTION: `it nests more than ${LIMITS.depth} levels deep`,
};

const NO_BREAK_ADVICE = 'a no-break space stands where a plain one is needed; retype it';

/** What copying from a page leaves behind. The parser stumbles elsewhere, or blames something else. */
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/^```/m, 'this line is a Markdown fence; remove it'],
  [/^ *(?:-|[\w.-]+:)?\u00A0/m, NO_BREAK_ADVICE],
];

/** Turns the parser's nodes into a tree. An alias shares its anchor's node, so nothing grows here. */
class Builder {
  readonly #anchors = new Map<string, Node>();
  readonly #findings: Findings;
  readonly #placeOf: (offset: number) => Place;
  #merged = 0;

  constructor(findings: Findings, placeOf: (offset: number) => Place) {
    this.#findings = findings;
    this.#placeOf = placeOf;
  }

  build(source: ParsedNode | null, place: Place, path: Path): Node {
    if (!source) return leaf(null, place);
    if (path.length > LIMITS.depth) {
      this.#findings.fatal(place, path.slice(0, 3), `nests more than ${LIMITS.depth} levels deep`);
    }
    if (isAlias(source)) {
      const target = this.#anchors.get(source.source);
      if (target) return this.#sized({ ...target, place }, path);
      const advice = hint(
        source.source,
        this.#anchors.keys(),
        'define it earlier, or quote a value that starts with *',
      );
      this.#findings.problem(place, path, `is an alias of no finished anchor; ${advice}`);
      return leaf(null, place);
    }
    if (source.tag && source.tag !== '!' && !STANDARD_TAG.test(source.tag)) {
      this.#findings.problem(place, path, 'has a YAML tag that is not supported; quote a value that starts with !');
    }
    let node: Node;
    if (isScalar(source)) {
      const text = String(source.source ?? '');
      const typed = source.tag ? /:(?:int|float|bool|null)$/.test(source.tag) : source.type === 'PLAIN';
      node = typed ? yamlScalar(text, place) : leaf(text, place);
    } else if (isMap(source)) node = this.#map(source, place, path);
    else {
      const item = (each: ParsedNode, index: number): Node =>
        this.build(each, this.#placeOf(each.range[0]), [...path, String(index)]);
      node = { kind: 'list', items: (source.items as ParsedNode[]).map(item), place };
    }
    if (source.anchor) this.#anchors.set(source.anchor, node);
    return this.#sized(node, path);
  }

  #sized(node: Node, path: Path): Node {
    const excess = excessOf(extentOf(node));
    if (excess) this.#findings.fatal(node.place, path.slice(0, 5), `${excess}; use fewer aliases`);
    return node;
  }

  #map(source: YAMLMap.Parsed, place: Place, path: Path): MapNode {
    const own = new Map<string, Node>();
    const inherited: MapNode[] = [];
    for (const { key, value } of source.items) {
      const at = this.#placeOf(key.range[0]);
      const named = this.build(key, at, path);
      if (named.kind !== 'leaf') {
        this.#findings.problem(at, path, 'has a key that is not text; quote a value that starts with { or [');
        continue;
      }
      const name = named.text ?? String(named.value);
      const child = this.build(value, at, [...path, name]);
      const earlier = own.get(name)?.place;
      if (name === '<<' && isScalar(key) && key.type === 'PLAIN') {
        for (const each of child.kind === 'list' ? child.items.toReversed() : [child]) {
          if (each.kind === 'map') inherited.push(each);
          else this.#findings.problem(at, [...path, name], 'must be a mapping, or a list of mappings');
        }
      } else if (/^\u00A0|\u00A0$|^[\w.-]+:\u00A0/.test(name)) this.#findings.problem(at, [], NO_BREAK_ADVICE);
      else if (name === '__proto__') this.#findings.problem(at, [...path, name], 'cannot be a key; rename it');
      else if (earlier?.kind === 'file') {
        this.#findings.problem(at, [...path, name], `is a duplicate of the key on line ${earlier.line}; remove one`);
      } else own.set(name, child);
    }
    for (const { entries } of inherited) this.#merged += entries.size;
    if (this.#merged > LIMITS.yamlNodes) {
      this.#findings.fatal(place, path, `expands to more than ${LIMITS.yamlNodes} values; use fewer aliases`);
    }
    return mapOf([...inherited.flatMap(({ entries }) => [...entries]), ...own], place);
  }
}

function parseYaml(source: string, file: string, findings: Findings): Node {
  const text = source.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const placeOf = (offset: number): Place => ({ kind: 'file', file, line: lineCounter.linePos(offset).line || 1 });
  const top: Place = { kind: 'file', file, line: 1 };
  const empty = leaf(null, top);
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, resolveKnownTags: false } as const;
  const { errors, contents } = parseDocument(text, { ...options, lineCounter });
  // One typo makes the parser misread what follows, so only the first complaint is worth hearing.
  const [error] = errors;
  if (error) {
    const pasted = PASTED.find(([pattern]) => pattern.test(text));
    if (pasted) {
      findings.problem(placeOf(text.search(pasted[0])), [], `not valid YAML: ${pasted[1]}`);
      return empty;
    }
    const advice = SYNTAX_ADVICE[error.code] ?? error.message.replace(/: .*/s, '');
    findings.problem(placeOf(error.pos[0]), [], `not valid YAML: ${advice}`);
    return empty;
  }
  return new Builder(findings, placeOf).build(contents, top, []);
}

/** Reads one YAML file, in UTF-8 or UTF-16. What is wrong goes to `findings`, and the result is then of no use. */
export function readYamlValue(file: string, role: string, findings: Findings): Node {
  let text = '';
  try {
    const stats = statSync(file);
    if (stats.isDirectory()) throw new Error('it is a folder; name a YAML file in it');
    if (/\.(?:jsonl|csv|tsv|parquet|gz)$/i.test(file)) throw new Error('it holds data; pass it with --input');
    if (stats.size > LIMITS.rowBytes) throw new Error(`it is larger than ${LIMITS.rowBytes} bytes`);
    text = readText(file);
  } catch (error) {
    const lead = error instanceof UsageError ? '' : `${shownPath(file)} cannot be read as ${role}: `;
    findings.problem(undefined, [], lead + messageOf(error));
  }
  return parseYaml(text, file, findings);
}

/** Reads one config file. */
export function readYaml(file: string, findings: Findings): MapNode {
  const root = readYamlValue(file, 'a config', findings);
  if (root.kind === 'map') return clone(root);
  if (isSet(root)) findings.problem(root.place, [], 'a config must be a mapping; write it as "key: value" lines');
  return mapOf([], root.place);
}
