import { statSync } from 'node:fs';
import type { Command } from 'commander';
import type { Calibration } from '../../analysis/calibrate.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Agreement } from '../../rewards/metrics/agreement.ts';
import { type PageFlags, printPage, rewardFlag, withPageFlags } from '../analysis-shared.ts';
import { fixed, percent } from '../figures.ts';
import { count, plural } from '../format.ts';
import { clipped, type Section } from '../sections.ts';
import { addCommand } from '../shared.ts';

interface CalibrateFlags extends PageFlags {
  readonly labels?: string;
  readonly against?: string;
  readonly passThreshold?: number;
}

const DISAGREEMENTS_SHOWN = 10;
const REFERENCES: Readonly<Record<Calibration['against'], string>> = {
  labels: 'the labels',
  run: 'the second run',
  itself: 'another of its own votes',
  panel: 'another judge of the panel',
};

const cells = ({ agreement, kappa, macro_f1, items }: Agreement): string[] => [
  `agreement ${percent(agreement)}`,
  `kappa ${fixed(kappa)}`,
  `macro F1 ${fixed(macro_f1)}`,
  plural(items, 'pair'),
];

function section(title: string, groups: Readonly<Record<string, Agreement>>): Section {
  const rows = Object.entries(groups).map(([name, own]) => [name, ...cells(own)]);
  return { title, head: ['', 'agreement', 'kappa', 'macro F1', 'pairs'], rows };
}

async function run(file: string, flags: CalibrateFlags): Promise<void> {
  if (flags.labels && flags.against) throw new UsageError('--labels and --against are both given; keep one');
  if (flags.labels && !statSync(flags.labels, { throwIfNoEntry: false })?.size) {
    throw new UsageError(`--labels ${flags.labels} does not exist, or is empty; check the path`);
  }
  const [{ Run }, { calibrate }, { readLabels }] = await Promise.all([
    import('../../analysis/run.ts'),
    import('../../analysis/calibrate.ts'),
    import('../../analysis/labels.ts'),
  ]);
  const judged = await Run.open(file);
  const reference = flags.against
    ? { against: await Run.open(flags.against) }
    : { labels: await readLabels(flags.labels ?? judged.files.labels, judged.notices) };
  const result = await calibrate(judged, { ...reference, passThreshold: flags.passThreshold });
  const { yes_yes, yes_no, no_yes, no_no } = result.confusion;
  const rows = result.disagreements
    .slice(0, DISAGREEMENTS_SHOWN)
    .map(({ title, repeat, verdict, question }) => [
      clipped(title, 40),
      `rollout ${repeat}`,
      `judged ${verdict}`,
      clipped(question ?? '', 80),
    ]);
  const lines = [
    `The judge against ${REFERENCES[result.against]}: ${cells(result).join(', ')}`,
    `Both said YES on ${count(yes_yes)}, and NO on ${count(no_no)}. The judge alone said YES on ${count(yes_no)}, and NO on ${count(no_yes)}`,
  ];
  printPage(flags, result, `Calibration of ${file}`, lines, [
    section('By axis', result.by_axis),
    section('By judge', result.by_judge),
    section('Each judge against itself', result.self_agreement),
    section('Between judges', result.between_judges),
    {
      title: `Disagreements (${rows.length} of ${count(result.disagreements.length)})`,
      head: ['task', 'rollout', 'verdict', 'question'],
      rows,
    },
  ]);
}

export function register(program: Command): void {
  withPageFlags(addCommand(program, 'calibrate', "measure a run's judge against labels, another judge, or itself"))
    .argument('<file>', "a judged run's rollouts")
    .option('--labels <file>', 'the right verdicts (default: X_labels.jsonl beside the run)')
    .option('--against <file>', 'the same answers, judged again by ng reverify')
    .option('--pass-threshold <reward>', 'the least reward that is a YES for a whole rollout (default: 1)', rewardFlag)
    .action(run);
}
