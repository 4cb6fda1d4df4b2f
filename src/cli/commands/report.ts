import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { Report, ReportOptions } from '../../analysis/report.ts';
import { UsageError } from '../../contract/failure.ts';
import { listFlag, type PageFlags, printPage, rewardFlag, withPageFlags } from '../analysis-shared.ts';
import { accountSections, breakdownSection, fixed, headline, mixed, percent, sectionsOf } from '../figures.ts';
import { count, plural } from '../format.ts';
import { clipped, type Section } from '../sections.ts';
import { addCommand, numberFlag, priceFlag } from '../shared.ts';

interface ReportFlags extends PageFlags, Omit<ReportOptions, 'prices'> {
  readonly price?: ReportOptions['prices'];
}

const HARDEST_SHOWN = 15;

function samplingSection({ pass_at_k, majority_at_k, tasks_at_k, pass_threshold }: Report, all: boolean): Section {
  const rows = Object.entries(pass_at_k)
    .filter(([k], at, { length }) => all || at === length - 1 || Number.isInteger(Math.log2(Number(k))))
    .map(([k, rate]) => {
      const majority = majority_at_k[k];
      const voted = majority === undefined ? '' : `majority@${k} ${fixed(majority)}`;
      return [`pass@${k}`, fixed(rate), plural(tasks_at_k[k] ?? 0, 'task'), voted];
    });
  return { title: `Passing, with a reward of ${pass_threshold} or more`, head: ['', 'rate', 'tasks', 'by vote'], rows };
}

function seatSection({ by_seat }: Report): Section {
  const { title, head = [], rows } = breakdownSection('By seat', by_seat);
  const passes = Object.values(by_seat).map(({ pass_at_k }) =>
    Object.entries(pass_at_k)
      .filter((_, at, { length }) => at === 0 || at === length - 1)
      .map(([k, rate]) => `pass@${k} ${fixed(rate)}`),
  );
  return { title, head: [...head, 'passing'], rows: rows.map((row, at) => [...row, passes[at]?.join('  ') ?? '']) };
}

function lengthSections({ length }: Report): Section[] {
  if (!length || length.correlation === null) return [];
  const { correlation, within_task_correlation: within, unit } = length;
  const rows = length.quartiles.map(({ up_to, mean_reward, rollouts }) => [
    `up to ${count(up_to)} ${unit}`,
    fixed(mean_reward),
    plural(rollouts, 'rollout'),
  ]);
  const title = `Reward by length: correlation ${fixed(correlation)}${within === null ? '' : `, and ${fixed(within)} within a task`}`;
  return [{ title, head: ['length', 'mean', 'rollouts'], rows }];
}

function rubricSection({ rubric_items: items }: Report): Section {
  const rest = items.length > HARDEST_SHOWN ? ` (${HARDEST_SHOWN} of ${count(items.length)}; --json has all)` : '';
  const rows = items
    .slice(0, HARDEST_SHOWN)
    .map(({ question, penalty, passed, judged, pass_rate }) => [
      percent(pass_rate),
      `${passed}/${judged}`,
      (penalty ? 'Avoids the penalty: ' : '') + clipped(question, 100),
    ]);
  return { title: `Rubric items, the hardest first${rest}`, head: ['pass rate', 'passed', 'question'], rows };
}

function remarks({ equal_rewards: equal, judge_disagreement }: Report): string[] {
  return [
    equal &&
      `${count(equal.tasks)} of ${plural(equal.of_tasks, 'task')} (${percent(equal.share)}) earned equal rewards throughout, ` +
        `and teach nothing: ${count(equal.always_pass)} always passed, ${count(equal.never_pass)} never did`,
    judge_disagreement !== null && `${percent(judge_disagreement)} of the judges' votes went against their verdict`,
  ].filter((line) => typeof line === 'string');
}

/** The runs in a folder that `ng eval` wrote, or in any other, in the order in which they began. */
async function runsIn(path: string): Promise<string[]> {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const { readManifest } = await import('../../runs/store/manifest.ts');
  const runs = readdirSync(path, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('_manifest.json'))
    .map((name) => ({ file: join(path, name.replace(/_manifest\.json$/, '.jsonl')), manifest: join(path, name) }))
    .filter(({ file }) => existsSync(file))
    .map(({ file, manifest }) => ({ file, began: readManifest(manifest)?.started_at ?? '' }));
  if (runs.length === 0) throw new UsageError(`${path} is a folder with no run in it; name a file of rollouts`);
  return runs.sort((a, b) => a.began.localeCompare(b.began)).map(({ file }) => file);
}

async function report(paths: string[], flags: ReportFlags): Promise<void> {
  const options = { ...flags, prices: flags.price };
  const files = (await Promise.all(paths.map(runsIn))).flat();
  const [file = ''] = paths;
  if (files.length > 1 || files[0] !== file)
    return (await import('../scoreboard.ts')).printScoreboard(files, flags, options);
  const [{ Run }, { reportOn }] = await Promise.all([
    import('../../analysis/run.ts'),
    import('../../analysis/report.ts'),
  ]);
  const result = await reportOn(await Run.open(file), options);
  const environments = mixed(result);
  const said = environments.flatMap(([name, own]) => remarks(own).map((remark) => `${name}: ${remark}`));
  const sections = sectionsOf<Report>(result, (own) => [
    samplingSection(own, flags.k !== undefined),
    ...Object.entries({ axis: own.by_axis, ...own.by }).map(([field, groups]) =>
      breakdownSection(`By ${field}`, groups, own),
    ),
    seatSection(own),
    breakdownSection('Parts of the reward', own.reward_components),
    rubricSection(own),
    ...lengthSections(own),
    ...accountSections(own),
  ]);
  printPage(
    flags,
    result,
    file,
    [...headline(result), ...(environments.length > 0 ? said : remarks(result))],
    sections,
  );
}

export function register(program: Command): void {
  withPageFlags(addCommand(program, 'report', "give a run's mean with its interval, pass@k, failures and cost"))
    .argument('<file...>', "a run's rollouts, ours or NeMo Gym's; several, or a folder, give a table")
    .option('--by <field>', 'break the mean down by a dotted field; may be repeated', listFlag(String))
    .option('-k, --k <list>', 'the k of pass@k and majority@k, such as 1,4,8', listFlag(numberFlag(1)))
    .option('--pass-threshold <reward>', 'the least reward that passes (default: 1)', rewardFlag)
    .option('--answer-field <field>', 'what majority@k votes on (default: extracted_answer)')
    .option('--price <model=input,output>', 'of a million tokens, where the config had none', priceFlag)
    .action(report);
}
