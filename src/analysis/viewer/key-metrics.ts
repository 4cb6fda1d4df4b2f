/** The figures that a run's environments chose as their own, such as a benchmark's `overall_score`. */

import { readFileSync, statSync } from 'node:fs';
import { isObject, parseOr } from '../../contract/json.ts';
import { agentOf } from '../../runs/summary.ts';
import { objectsIn } from '../fields.ts';
import type { KeyMetric } from './api.ts';

/** The general ones, which the page has from the rows. */
const GENERAL = /^mean\//;

function read(file: string): KeyMetric[] {
  return objectsIn(parseOr(readFileSync(file, 'utf8'))).flatMap((entry) =>
    Object.entries(isObject(entry.key_metrics) ? entry.key_metrics : {}).flatMap(([name, value]) =>
      typeof value === 'number' && !GENERAL.test(name) ? { agent: agentOf(entry) ?? '', name, value } : [],
    ),
  );
}

/** Makes the function that gives those of a metrics file, and reads it again only when it has changed. */
export function keyMetricsReader(file: string): () => readonly KeyMetric[] {
  let known = { stamp: '', metrics: [] as KeyMetric[] };
  return () => {
    try {
      const { size, mtimeMs } = statSync(file);
      const stamp = `${size} ${mtimeMs}`;
      if (stamp !== known.stamp) known = { stamp, metrics: read(file) };
      return known.metrics;
    } catch {
      return [];
    }
  };
}
