import { blocksOf } from '../blocks.ts';
import { fromPlain, isSet, type MapNode, nodeAt, stringOf, toPlain } from '../tree.ts';

/** Model servers that launch vLLM unless they have a `base_url`. Ours of these names are only clients. */
const LAUNCHERS = ['local_vllm_model', 'genrm_model'];

/** Leaves to NeMo Gym's code those that must launch it, and those whose own route a proxy asks for. */
export function leaveLaunchersToPython(tree: MapNode): void {
  const models = blocksOf(tree, 'responses_api_models');
  const proxied = models.map(({ node }) => stringOf(nodeAt(node, ['model_server', 'name'])));
  for (const { name, impl, node } of models) {
    const entrypoint = stringOf(node.entries.get('entrypoint'));
    const placed = ['runtime', 'url'].some((key) => isSet(node.entries.get(key)));
    if (!LAUNCHERS.includes(impl) || placed || entrypoint !== 'app.py') continue;
    const url = node.entries.get('base_url');
    const isClient = isSet(url) && [toPlain(url)].flat().some(Boolean) && !proxied.includes(name);
    if (!isClient) node.entries.set('runtime', fromPlain('python', node.place));
  }
}
