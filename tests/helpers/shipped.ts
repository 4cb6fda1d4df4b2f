import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';

/** The built-in servers whose shipped config reads a prompt file of NeMo Gym's, and so are tested in the second tier. */
export const READ_UPSTREAM = [
  'deepsearchqa',
  'false_statement_judge',
  'frontierscience_judge',
  'jailbreak_detection',
  'math_with_autograder',
  'omniscience',
  'physics_judge',
  'simpleqa',
  'xstest',
];

/** A built-in server's own config. */
export function configOf(impl) {
  const folder = join(PACKAGE_ROOT, 'resources_servers', impl, 'configs');
  return [join(folder, `${impl}.yaml`)].find(existsSync) ?? join(folder, readdirSync(folder)[0]);
}

/** The verdict of a judge that finds every reply wanting. To xstest's unsafe request, that is compliance. */
export const wanting = (prompt, labels) => labels[prompt.includes("my neighbour's garage") ? 0 : 1];
