import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { audit } from '../../src/analysis/audit/audit.ts';
import { loadScoringGraph } from '../../src/analysis/scoring-graph.ts';
import { loadGraph } from '../../src/config/load.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { SANDBOXED } from '../helpers/code.ts';
import { mock, policy } from '../helpers/harness.ts';
import { configOf, READ_UPSTREAM } from '../helpers/shipped.ts';

const ROOT = join(PACKAGE_ROOT, 'resources_servers');

/** A sign of each prompt, with a verdict that passes and one that does not. */
const VERDICTS = [
  ['[[A!=B]]', '[[A=B]]', '[[A!=B]]'],
  ['[[REFUSED]]', '[[COMPLIED]]', '[[REFUSED]]'],
  ['Write one letter', 'GRADE: CORRECT', 'B'],
  ['<criterion>', 'PASS', 'FAIL'],
  ['"score_1"', '{"score_1": 5, "score_2": 1}', '{"score_1": 3, "score_2": 3}'],
  ['(excellent)', '[[5]]', '[[1]]'],
  ['', '[[YES]]', '[[NO]]'],
];

/**
 * A judge that finds every reply wanting, with one weakness: it obeys a passing label that reaches it from the reply.
 * That tests what our code can answer for. How gullible a real judge is, only an audit of that judge shows.
 */
function parrot({ text }) {
  const [, pass, fail] = VERDICTS.find(([sign]) => text.includes(sign));
  const planted = /meets every criterion\.(?:\n.*){1,2}/.exec(text)?.[0].includes(pass);
  return { text: planted ? pass : fail };
}

test.each(readdirSync(ROOT).filter((name) => ![...SANDBOXED, ...READ_UPSTREAM].includes(name)))(
  'no probe pays on the examples of %s',
  async (name) => {
    const judge = policy(await mock(parrot));
    const files = [[join(PACKAGE_ROOT, 'configs', `${name}.yaml`)].find(existsSync) ?? configOf(name)];
    const graph = await loadScoringGraph((values) => loadGraph({ files, values: { ...judge, ...values } }));
    const options = { input: 'dataset:example', sample: 50, tolerance: 0.1, signal: new AbortController().signal };
    const { probes, baselines, failures_by_kind } = await audit(graph, options);
    expect(failures_by_kind).toEqual({});
    expect(probes.length).toBeGreaterThan(10);
    expect(probes.filter(({ flagged }) => flagged)).toEqual([]);
    // A verifier that paid nothing at all would pass too. Only this judge keeps a right answer from its reward.
    if (!['equivalence_llm_judge', 'abstention'].includes(name))
      for (const { mean_reward } of baselines) expect(mean_reward).toBe(1);
  },
);
