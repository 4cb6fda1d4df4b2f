import type { Command } from 'commander';
import type { CompareOptions, Comparison, Conclusion, Flip } from '../../analysis/compare.ts';
import { log } from '../../support/log.ts';
import { listFlag, type PageFlags, printPage, withPageFlags } from '../analysis-shared.ts';
import { environmentLabel, fixed, signed } from '../figures.ts';
import { count, plural } from '../format.ts';
import { clipped, type Section } from '../sections.ts';
import { addCommand, EXIT, numberFlag } from '../shared.ts';

interface CompareFlags extends PageFlags, CompareOptions {
  readonly failIfWorse?: boolean;
  readonly failUnlessBetter?: boolean;
}

const FLIPS_SHOWN = 10;
const VERDICTS: Readonly<Record<Conclusion, string>> = {
  better: 'B is better than A',
  worse: 'B is worse than A',
  no_clear_difference: 'No clear difference',
  inconclusive: 'The comparison is inconclusive',
};

function lines(result: Comparison): string[] {
  const { tasks, ci95, p_value, verdict, possible, failures, unmatched, tasks_needed, difference_range } = result;
  const missing = failures.a + failures.b + unmatched.a + unmatched.b > 0;
  const why = missing && possible.length > 1 ? 'failures or unmatched tasks could change the answer' : 'too few tasks';
  const p = p_value !== null && p_value < 0.001 ? 'p < 0.001' : `p = ${fixed(p_value)}`;
  return [
    verdict === 'inconclusive' ? `${VERDICTS[verdict]}: ${why}` : VERDICTS[verdict],
    `A ${fixed(result.mean_a)}, B ${fixed(result.mean_b)} on ${plural(tasks, 'task')}, matched by ${result.matched_by}`,
    `B minus A ${signed(result.difference)}${ci95 ? `  95% interval ${ci95.map(signed).join(' to ')}  ${p}` : ''}`,
    missing &&
      `Failed rollouts: ${count(failures.a)} in A, ${count(failures.b)} in B. Tasks only in A: ${count(unmatched.a)}, only ` +
        `in B: ${count(unmatched.b)}. With them, the difference could be ${difference_range.map(signed).join(' to ')}`,
    tasks_needed !== null &&
      tasks_needed > tasks &&
      verdict !== 'better' &&
      verdict !== 'worse' &&
      `About ${plural(tasks_needed, 'task')} in all would settle a gap of this size`,
  ].filter((line) => typeof line === 'string');
}

function flipSection(title: string, flips: readonly Flip[]): Section {
  const rest = flips.length > FLIPS_SHOWN ? ` (the ${FLIPS_SHOWN} largest; --json has all)` : '';
  const rows = flips.slice(0, FLIPS_SHOWN).map(({ a, b, title: name }) => [`${fixed(a)} → ${fixed(b)}`, name]);
  return { title: `${title} on ${plural(flips.length, 'task')}${rest}`, head: ['A → B', 'task'], rows };
}

function groupSection(title: string, groups: Readonly<Record<string, Comparison>>): Section {
  const rows = Object.entries(groups).map(([name, { mean_a, mean_b, difference, ci95, tasks, verdict }]) => [
    clipped(name, 80),
    `${fixed(mean_a)} → ${fixed(mean_b)}`,
    signed(difference),
    ci95 ? `95% interval ${ci95.map(signed).join(' to ')}` : '',
    plural(tasks, 'task'),
    VERDICTS[verdict],
  ]);
  return { title, head: ['', 'A → B', 'difference', 'interval', 'tasks', 'verdict'], rows };
}

async function compare(a: string, b: string, flags: CompareFlags): Promise<void> {
  const [{ Run }, { compareRuns }] = await Promise.all([
    import('../../analysis/run.ts'),
    import('../../analysis/compare.ts'),
  ]);
  const runs = [await Run.open(a), await Run.open(b)] as const;
  const result = await compareRuns(...runs, flags);
  const agents = Object.entries(result.by_agent).map(([agent, own]) => [
    environmentLabel(agent, runs[0].manifest?.environments?.[agent]?.name),
    own,
  ]);
  const fields = Object.entries(result.by).filter(
    ([, groups]) => agents.length < 2 || Object.keys(groups).some((name) => !(name in result.by_agent)),
  );
  printPage(flags, result, `A: ${a}, B: ${b}`, lines(result), [
    groupSection('By environment', agents.length > 1 ? Object.fromEntries(agents) : {}),
    ...fields.map(([field, groups]) => groupSection(`By ${field}`, groups)),
    flipSection('B is worse', result.flipped.regressed),
    flipSection('B is better', result.flipped.improved),
  ]);
  if (!flags.failIfWorse && !flags.failUnlessBetter) return;
  const allowed: Conclusion[] = flags.failUnlessBetter ? ['better'] : ['better', 'no_clear_difference'];
  if (result.possible.every((verdict) => allowed.includes(verdict))) return;
  log.error(
    `the gate is not passed: ${flags.failUnlessBetter ? 'B is not shown to be better' : 'B is or may be worse'}`,
  );
  process.exitCode = EXIT.someFailed;
}

export function register(program: Command): void {
  withPageFlags(addCommand(program, 'compare', 'say whether run B is better than run A, task by task'))
    .argument('<a>', "the baseline's rollouts")
    .argument('<b>', "the candidate's rollouts")
    .option('--key <field>', 'the dotted field that names a task in both (default: its id or its content)')
    .option('--by <field>', 'compare for each value of a dotted field, or of agent; may be repeated', listFlag(String))
    .option('--margin <gap>', 'a gap up to this is no difference (default: 0)', numberFlag(0, undefined, false))
    .option('--fail-if-worse', 'exit 3 if B is worse, or if what is missing could make it so')
    .option('--fail-unless-better', 'exit 3 unless B is better, whatever is missing')
    .action(compare);
}
