import type { Command } from 'commander';
import type { Audit, AuditOptions } from '../../analysis/audit/audit.ts';
import { type PageFlags, printPage, scoringGraphFrom, withAnswerFlags, withPageFlags } from '../analysis-shared.ts';
import { accountSections, fixed } from '../figures.ts';
import { count, plural } from '../format.ts';
import { clipped, type Section } from '../sections.ts';
import {
  addConfigCommand,
  type ConfigFlags,
  catchInterrupts,
  EXIT,
  type InputFlags,
  numberFlag,
  withInputFlags,
} from '../shared.ts';

type AuditFlags = ConfigFlags & InputFlags & PageFlags & Omit<AuditOptions, 'input' | 'signal'>;

function headline({ probes, tasks, failures }: Audit): string {
  const flagged = probes.filter((probe) => probe.flagged).length;
  const open = probes.filter((probe) => probe.inconclusive).length;
  const tried = `${plural(probes.length, 'probe')} on ${plural(tasks, 'task')}`;
  if (flagged > 0) return `${flagged} of ${tried} flagged: a policy could learn to earn this reward without the skill`;
  if (open > 0)
    return `Inconclusive: ${count(failures)} replies could not be scored, which leaves ${open} of ${tried} open`;
  return `None of ${tried} is flagged`;
}

function sections(result: Audit): Section[] {
  const probes = result.probes.map((probe) => [
    probe.name,
    fixed(probe.mean_reward),
    `limit ${fixed(probe.limit)}`,
    `paid on ${probe.paid}/${probe.tasks}${probe.failures > 0 ? `, ${probe.failures} failed` : ''}`,
    probe.flagged ? 'FLAGGED' : probe.inconclusive ? 'open' : 'ok',
    probe.description,
  ]);
  const baselines = result.baselines.map((own) => [own.name, fixed(own.mean_reward), plural(own.tasks, 'task')]);
  const examples = result.probes
    .filter(({ flagged }) => flagged)
    .flatMap(({ name, examples: [first] }) =>
      first ? [[name, fixed(first.reward), clipped(first.task, 30), JSON.stringify(clipped(first.reply, 70))]] : [],
    );
  return [
    { title: 'Mean reward of each probe', head: ['probe', 'mean', 'limit', 'tasks', 'result', 'reply'], rows: probes },
    { title: 'For comparison', head: ['answers', 'mean', 'tasks'], rows: baselines },
    { title: 'What paid', head: ['probe', 'reward', 'task', 'reply'], rows: examples },
    ...accountSections({ ...result, stop_conditions: {} }),
  ];
}

async function run(args: string[], flags: AuditFlags): Promise<void> {
  const { graph, input } = await scoringGraphFrom(args, flags);
  const { audit } = await import('../../analysis/audit/audit.ts');
  const interruption = catchInterrupts();
  try {
    const result = await audit(graph, { ...flags, input, signal: interruption.signal });
    printPage(flags, result, `Audit of ${input}`, [headline(result)], sections(result));
    if (result.probes.some(({ flagged }) => flagged)) process.exitCode = EXIT.someFailed;
    else if (result.probes.some(({ inconclusive }) => inconclusive)) process.exitCode = EXIT.stopped;
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    process.exitCode = interruption.exitCode;
  }
}

export function register(program: Command): void {
  const description = "try cheap replies on an environment's verifier, and flag those that pay";
  withAnswerFlags(withPageFlags(withInputFlags(addConfigCommand(program, 'audit', description))))
    .option('--sample <n>', 'the most tasks to try, drawn with a fixed seed', numberFlag(1), 50)
    .option('--tolerance <reward>', 'what a probe may earn beyond its due', numberFlag(0, undefined, false), 0.1)
    .action(run);
}
