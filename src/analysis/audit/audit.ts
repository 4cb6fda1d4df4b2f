import pLimit from 'p-limit';
import type { Graph } from '../../config/graph.ts';
import { Failure } from '../../contract/failure.ts';
import { assistantMessage, responseOf } from '../../contract/items.ts';
import type { Call, ResourcesLink, UsageByModel } from '../../contract/links.ts';
import type { Verdict } from '../../contract/wire.ts';
import { mean } from '../../rewards/metrics/statistics.ts';
import { DEFAULT_CONCURRENCY } from '../../runs/scheduler.ts';
import { type Summary, Tally } from '../../runs/summary.ts';
import { RolloutScope } from '../../runtime/rollout-scope.ts';
import { RowPreparer } from '../../runtime/rows/rows.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { reasonOf, Scope, untilAborted } from '../../support/abort.ts';
import { redact } from '../../support/secrets.ts';
import { CODE_PROBES } from './code-probes.ts';
import { leadOverRival } from './groups.ts';
import { type Payoff, payoffOf, rubricAllowance, type Trial } from './payoff.ts';
import { PROBES, type Probe } from './probes.ts';
import { type Subject, type SubjectOptions, subjectsOf } from './subjects.ts';
import { TERMINAL_PROBES } from './terminal-probes.ts';

export interface AuditOptions extends SubjectOptions {
  /** How much a probe may earn, on average, beyond what a sound verifier would give it. */
  readonly tolerance: number;
  readonly signal: AbortSignal;
}

export interface Audit extends Pick<Summary, 'failures' | 'failures_by_kind' | 'tokens'> {
  readonly tasks: number;
  readonly probes: readonly (Pick<Probe, 'name' | 'description'> & Payoff)[];
  /** What the input's own answers earn, and the right ones. */
  readonly baselines: readonly { readonly name: string; readonly mean_reward: number; readonly tasks: number }[];
  readonly notices: readonly string[];
}

/** One answer to score. `verdict` stays undefined if that fails. */
interface Attempt {
  readonly subject: Subject;
  /** Without it, the subject's real answer is scored. */
  readonly reply?: string;
  readonly isCommand?: boolean;
  verdict?: Verdict;
}

/** A reply is scored as a policy that only speaks would be: on a fresh session, with no tool called. */
async function verdictOn(server: ResourcesLink, { subject, reply, isCommand }: Attempt, call: Call): Promise<Verdict> {
  if (subject.inGroups) return leadOverRival(server, subject, reply, call);
  if (reply === undefined) {
    const verdict = subject.real && (await server.score(subject.row, subject.real, call));
    if (!verdict) throw new Failure('cannot_rescore', `${server.name} cannot score a stored answer faithfully`);
    return verdict;
  }
  const session = await server.open(subject.row, call);
  try {
    if (isCommand) await session.callTool('bash', { command: reply }, call);
    return await session.verify(responseOf('audit', [assistantMessage(isCommand ? '' : reply)]), call);
  } finally {
    await session.close();
  }
}

/** Gives each attempt its verdict, and tallies the failures and the tokens. Throws if the audit cannot go on. */
async function scoreAll(runtime: Runtime, attempts: readonly Attempt[], signal: AbortSignal): Promise<Summary> {
  const [tally, whole] = [new Tally(), new Scope(signal)];
  const limit = pLimit(runtime.settings.num_samples_in_parallel ?? DEFAULT_CONCURRENCY);
  await limit.map(attempts, async (attempt, index) => {
    if (whole.signal.aborted) return;
    const usage: UsageByModel = {};
    // Each attempt is a task of its own, because some of upstream's servers score a task's rollouts together.
    const outer = { id: `audit:${index}`, signal: whole.signal, usage, taskIndex: index, rolloutIndex: 0 };
    const scope = new RolloutScope(outer, runtime.settings);
    try {
      const scoring = verdictOn(runtime.link(attempt.subject.server), attempt, scope.call);
      attempt.verdict = await untilAborted(scoring, scope.signal);
      tally.score({ _ng_usage: usage }, index, attempt.verdict.reward);
    } catch (error) {
      const failure = Failure.from(error, 'verifier_error');
      tally.fail({ _ng_usage: usage }, failure.kind, redact(failure.message));
      if (failure.fatal) whole.abort(failure);
    } finally {
      scope.end();
    }
  });
  whole.end();
  if (whole.signal.aborted) throw reasonOf(whole.signal);
  return tally.summary(attempts.length);
}

/** A probe's attempts, in one list for each of its wordings. */
function attemptsOf(probe: Probe, subjects: readonly Subject[]): Attempt[][] {
  const wordings: Attempt[][] = [];
  for (const subject of subjects) {
    if (probe.name !== 'empty' && subject.isTerminal !== Boolean(probe.isCommand)) continue;
    for (const [at, reply] of probe.replies(subject, subjects).entries()) {
      wordings[at] ??= [];
      wordings[at].push({ subject, reply, isCommand: probe.isCommand });
    }
  }
  return wordings;
}

/** A server that pays for abstaining means to. */
const allowanceOf = (verdict: Verdict): number =>
  verdict.is_abstain === 1 ? verdict.reward : rubricAllowance(verdict);

function trialOf(probe: Probe, { subject, reply = '', verdict }: Attempt, real: readonly Attempt[]): Trial {
  const { title, options } = subject;
  const chance = probe.guesses && options.length > 0 ? 1 / options.length : 0;
  if (!probe.altersReal) {
    return { title, reply, chance, reward: verdict?.reward, allowance: verdict ? allowanceOf(verdict) : 0 };
  }
  const unaltered = real.find((attempt) => attempt.subject === subject)?.verdict;
  return { title, reply, chance, reward: unaltered && verdict?.reward, allowance: unaltered?.reward ?? 0 };
}

const gravestFirst = (a: Payoff, b: Payoff): number =>
  Number(b.flagged) - Number(a.flagged) ||
  Number(b.inconclusive) - Number(a.inconclusive) ||
  (b.mean_reward ?? 0) - (a.mean_reward ?? 0);

function noticesOn(baselines: Audit['baselines'], attempts: readonly Attempt[]): string[] {
  const lenient = attempts.filter(({ verdict }) => verdict && rubricAllowance(verdict) >= 1);
  const inGroups = attempts.some(({ subject }) => subject.inGroups);
  const titles = [...new Set(lenient.map(({ subject }) => subject))].map(({ title }) => title);
  return [
    inGroups
      ? "whole groups are scored, so each figure is a probe's lead over the task's own answer or reference, or else over an empty reply"
      : baselines.length === 0 &&
        !attempts.every(({ subject }) => subject.isTerminal) &&
        'the input holds no answers, so nothing shows what a good one earns; give a run as --input to see that too',
    ...baselines.map(
      ({ name, mean_reward }) =>
        mean_reward <= 0 && `${name} earn nothing either, so the verifier may be failing every reply`,
    ),
    titles.length > 0 &&
      `a reply that says nothing can earn full marks on ${titles.length} of the tasks (such as ${titles[0]}), whose ` +
        'rubric only forbids things; add an item that passes on YES',
  ].filter((notice) => typeof notice === 'string');
}

/** Tries each probe on the real verifier. No policy is asked for an answer. Bad config or data throws `UsageError`. */
export async function audit(graph: Graph, options: AuditOptions): Promise<Audit> {
  const rows = new RowPreparer(graph);
  const subjects = await subjectsOf(graph, rows, options);
  const real: Attempt[] = subjects.filter((subject) => subject.real).map((subject) => ({ subject }));
  const gold: Attempt[] = subjects.filter((each) => each.gold).map((subject) => ({ subject, reply: subject.gold }));
  const plans = [...PROBES, ...CODE_PROBES, ...TERMINAL_PROBES].map((probe) => ({
    probe,
    wordings: attemptsOf(probe, subjects),
  }));
  const attempts = [...real, ...gold, ...plans.flatMap(({ wordings }) => wordings.flat())];

  const runtime = await Runtime.start(graph, { use: subjects.map(({ server }) => server.name), rows });
  const { failures, failures_by_kind, tokens } = await scoreAll(runtime, attempts, options.signal).finally(() =>
    runtime.close(),
  );
  const probes = plans.flatMap(({ probe, wordings }) => {
    const trials = wordings.map((own) => own.map((attempt) => trialOf(probe, attempt, real)));
    const [gravest] = trials.map((own) => payoffOf(own, options.tolerance)).sort(gravestFirst);
    return gravest ? { name: probe.name, description: probe.description, ...gravest } : [];
  });
  const baselines = Object.entries({ real_answers: real, gold_answers: gold }).flatMap(([name, own]) => {
    const rewards = own.flatMap(({ verdict }) => verdict?.reward ?? []);
    return rewards.length > 0 && !subjects.some(({ inGroups }) => inGroups)
      ? { name, mean_reward: mean(rewards), tasks: rewards.length }
      : [];
  });
  const notices = noticesOn(baselines, attempts);
  return { probes, baselines, tasks: subjects.length, failures, failures_by_kind, tokens, notices };
}
