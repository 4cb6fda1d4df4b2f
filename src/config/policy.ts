import { directiveOf } from './directives.ts';
import type { Findings } from './findings.ts';
import { POLICY_ADVICE, Resolver } from './interpolate.ts';
import { POLICY_KEYS } from './known-keys.ts';
import {
  asMap,
  childOf,
  isMissing,
  isSet,
  leaf,
  type MapNode,
  mapOf,
  type Node,
  nodeAt,
  type Path,
  type Place,
  stringOf,
  templateOf,
  walk,
} from './tree.ts';

const POLICY = 'policy_model';
const MODELS = 'responses_api_models';
const GENERATED: Place = { kind: 'generated', label: 'the policy' };

/** Each implementation's names for `POLICY_KEYS`, in their order. */
const ENDPOINT_KEYS: ReadonlyMap<string, readonly string[]> = new Map([
  ['openai_model', ['openai_base_url', 'openai_api_key', 'openai_model']],
  ['azure_openai_model', ['openai_base_url', 'openai_api_key', 'openai_model']],
  ['vllm_model', ['base_url', 'api_key', 'model']],
]);

export interface Mention {
  readonly place: Place;
  readonly path: Path;
}

function find(root: Node, test: (node: Node, path: Path) => boolean): Mention | undefined {
  let first: Mention | undefined;
  walk(root, (node, path) => {
    if (!first && test(node, path)) first = { place: node.place, path };
  });
  return first;
}

/** The first directive that takes `policy_model`, or a part of it. */
export const policyCopy = (root: MapNode): Mention | undefined =>
  find(root, (node) => directiveOf(node)?.source.split('.')[0] === POLICY);

/** The first reference to `policy_model`. */
export function policyReference(root: MapNode): Mention | undefined {
  const resolver = new Resolver(root);
  return find(root, (node, path) => {
    if (templateOf(node)?.includes(`\${${POLICY}.`)) return true;
    return stringOf(childOf(node, 'type')) === MODELS && stringOf(resolver.peek([...path, 'name'])) === POLICY;
  });
}

/** Keys that overrides put directly under `policy_model`. They define nothing, and are kept to be reported. */
function strayKeys(root: MapNode): [string, Node][] {
  const instance = asMap(root.entries.get(POLICY));
  return instance?.place.kind === 'override' && !instance.entries.has(MODELS) && !directiveOf(instance)
    ? [...instance.entries]
    : [];
}

/** The model server that each `default_policy` stands for. */
const DEFAULTS: ReadonlyMap<string | undefined, string> = new Map([
  ['embedded', 'embedded_model'],
  ['none', 'no_model'],
]);

function useOwn(root: MapNode, impl: string, place: Place | undefined): void {
  define(root, impl, place ?? GENERATED);
  for (const key of POLICY_KEYS) if (isMissing(root.entries.get(key))) root.entries.delete(key);
}

function define(root: MapNode, impl: string, place: Place): MapNode {
  const block = asMap(nodeAt(root, [POLICY, MODELS, impl])) ?? mapOf([], place);
  root.entries.set(POLICY, mapOf([[MODELS, mapOf([[impl, block]], place)], ...strayKeys(root)], place));
  return block;
}

/**
 * Defines `policy_model` from the `policy_*` values, or completes a block that lacks its endpoint.
 * `need` is what refers to it, if anything does. Gives the values that it read.
 */
export function settlePolicy(
  root: MapNode,
  need: Mention | undefined,
  useDefault: boolean,
  findings: Findings,
): readonly string[] {
  const defined = strayKeys(root).length > 0 ? undefined : root.entries.get(POLICY);
  if (!defined && !need) return [];
  const resolver = new Resolver(root);
  const given = POLICY_KEYS.map((key) => {
    const node = root.entries.get(key);
    const value = resolver.peek([key]);
    // One that cannot be resolved was still given, and its own error says why.
    return isSet(value ?? node) && !isMissing(node) && stringOf(value) !== '' ? node : undefined;
  });
  const [url, , model] = given;
  if (stringOf(resolver.peek(['policy_model_name'])) === 'embedded') {
    useOwn(root, 'embedded_model', model?.place);
    return ['policy_model_name'];
  }

  const [impl = 'openai_model', ...others] = asMap(childOf(defined, MODELS))?.entries.keys() ?? [];
  const block = asMap(nodeAt(defined, [MODELS, impl]));
  const keys = ENDPOINT_KEYS.get(impl) ?? [];
  const open = block && keys[0] && others.length === 0 && !block.entries.has(keys[0]) && !block.entries.has('url');
  const waits = defined && find(defined, (node) => /\$\{policy_(?:base_url|model_name)\}/.test(templateOf(node) ?? ''));
  const fallback = useDefault && DEFAULTS.get(stringOf(resolver.peek(['default_policy'])));
  if (fallback && !given.some(Boolean) && (!defined || open || waits)) {
    useOwn(root, fallback, root.entries.get('default_policy')?.place);
    return [];
  }
  if (defined && !(open && url)) return [];

  const target = block ?? define(root, impl, GENERATED);
  for (const [index, key] of keys.entries()) {
    const source = given[index];
    if (source && !target.entries.has(key)) target.entries.set(key, leaf(`\${${POLICY_KEYS[index]}}`, source.place));
  }
  if (!url) {
    const advice = model
      ? 'policy_model_name is set, so add --model-url URL (or policy_base_url); or pass --model embedded'
      : POLICY_ADVICE;
    findings.problem(need?.place, need?.path ?? [], `needs ${POLICY}, which has no endpoint; ${advice}`);
  } else if (!target.entries.has(keys[2] ?? '')) {
    findings.problem(
      url.place,
      ['policy_base_url'],
      "comes with no model name; add --model NAME (or policy_model_name). `ng doctor --model-url URL` shows the endpoint's names",
    );
  } else return [];
  for (const key of keys)
    if (!target.entries.has(key)) target.entries.set(key, { ...leaf(null, GENERATED), broken: true });
  return POLICY_KEYS;
}
