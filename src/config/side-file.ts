import type { Static, TSchema } from 'typebox';
import { UsageError } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import { log as programLog } from '../support/log.ts';
import { findFile, shownPath } from '../support/paths.ts';
import { conform } from './conform.ts';
import { Findings } from './findings.ts';
import { isSet } from './tree.ts';
import { readYamlValue } from './yaml-file.ts';

/**
 * Finds, reads and checks a YAML file that is no config, with a config's encodings, scalars and messages, but with
 * no interpolation. `role` is what it is read as, such as "a mock script". Throws `UsageError`.
 */
export function readSideFile<S extends TSchema>(
  path: string,
  folders: readonly string[],
  schema: S,
  role: string,
  log: Log = programLog,
): Static<S> {
  const file = findFile(path, folders);
  if (!file) throw new UsageError(`${path}, named as ${role}, does not exist; check the path`);
  const findings = new Findings();
  const root = readYamlValue(file, role, findings);
  findings.throwIfAny();
  if (!isSet(root)) throw new UsageError(`${shownPath(file)} cannot be read as ${role}: it is empty`);
  const value = conform(root, schema, [], findings, { owner: role });
  findings.throwIfAny();
  for (const warning of findings.warnings) log.warnOnce(warning);
  return value as Static<S>;
}
