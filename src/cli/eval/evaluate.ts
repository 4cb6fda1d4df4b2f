/** Runs each model on each benchmark, one run after another, and prints their table. */
import { existsSync } from 'node:fs';
import { UsageError } from '../../contract/failure.ts';
import { tokensIn } from '../../runs/cost.ts';
import { runFiles, timestampedOutput } from '../../runs/store/files.ts';
import { untilAborted } from '../../support/abort.ts';
import { log } from '../../support/log.ts';
import { shownPath } from '../../support/paths.ts';
import type { EvalFlags } from '../commands/eval.ts';
import { collectWithProgress } from '../commands/run.ts';
import { printScoreboard } from '../scoreboard.ts';
import { catchInterrupts, EXIT } from '../shared.ts';
import { benchmarksOf, type Model, modelsOf } from './entrants.ts';
import { planEvaluation } from './plan.ts';

/** Gives the exit code. */
export async function evaluate(args: readonly string[], given: EvalFlags): Promise<number> {
  if (given.resume && !given.output) throw new UsageError('--resume needs --output, to name the folder to go on with');
  const models = modelsOf(given.model ?? [], given.modelUrl ?? [], given.modelApiKey ?? []);
  const flags = { ...given, model: undefined, modelUrl: undefined, modelApiKey: undefined };
  const folder = flags.output ?? timestampedOutput('results', 'eval').replace(/\.jsonl$/, '');
  const interruption = catchInterrupts();
  const { signal } = interruption;
  const planning = benchmarksOf(args).then((named) => planEvaluation({ ...named, models, folder }, flags));
  const runs = await untilAborted(planning, signal).catch((error) => (signal.aborted ? [] : Promise.reject(error)));

  const [stopped, spent, files] = [new Set<Model>(), { tokens: 0, cost: 0 }, [] as string[]];
  let [failures, overBudget] = [0, false];
  for (const [at, { model, labels, config, input, output }] of runs.entries()) {
    const skips = signal.aborted || overBudget || stopped.has(model);
    if (!skips)
      log.info(`${labels.model} on ${labels.benchmark} (${at + 1} of ${runs.length}), into ${shownPath(output)}`);
    const options = { labels, spentElsewhere: { ...spent } };
    const result = skips ? undefined : await collectWithProgress(config, input, flags, interruption, options);
    // What --overwrite has not reached is of an earlier evaluation.
    if (result || (flags.resume && existsSync(runFiles(output).manifest))) files.push(output);
    if (!result) continue;
    failures += result.failures;
    spent.tokens += tokensIn(result.tokens);
    spent.cost += result.cost?.total ?? 0;
    overBudget ||= result.budget_spent;
    if (result.status === 'stopped') {
      // Its endpoint is likely at fault, and the other models may have their own.
      stopped.add(model);
      log.error(`${labels.model} on ${labels.benchmark} stopped: ${result.reason}`);
    } else {
      for (const [kind, { count, example }] of Object.entries(result.failures_by_kind))
        log.warn(`${count} failed as ${kind}, such as: ${example.slice(0, 400)}`);
    }
  }

  const status = signal.aborted ? 'interrupted' : stopped.size > 0 ? 'stopped' : 'complete';
  if (files.length > 0) await printScoreboard(files, flags, {}, { event: 'done', status, output: folder });
  const resume = `run the same command with --output ${shownPath(folder)} --resume`;
  if (status !== 'complete') log.info(`What was scored is kept. To go on, ${resume}`);
  else if (failures > 0) log.info(`To retry the failures, ${resume}`);
  if (signal.aborted) return interruption.exitCode;
  return stopped.size > 0 ? EXIT.stopped : failures > 0 ? EXIT.someFailed : EXIT.ok;
}
