/** What the commands that read runs have in common. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Graph } from '../config/graph.ts';
import { UsageError } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import type { Reload } from '../runs/store/resume.ts';
import { log } from '../support/log.ts';
import { asMarkdown, asText, type Section } from './sections.ts';
import { type CommonFlags, type ConfigFlags, graphFrom, type InputFlags, print } from './shared.ts';

export interface PageFlags extends CommonFlags {
  readonly markdown?: boolean;
}

export const withPageFlags = (command: Command): Command =>
  command.addOption(new Option('--markdown', 'print Markdown').conflicts('json'));

/** Parses a flag's value as a reward, which may be any finite number. */
export function rewardFlag(text: string): number {
  if (text.trim() !== '' && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number, such as 0.5.');
}

/** Prints a result as JSON, text or Markdown, and logs its notices. Markdown is passed on alone, so it holds them too. */
export function printPage(
  flags: PageFlags,
  result: { readonly notices: readonly string[] },
  heading: string,
  lines: readonly string[],
  sections: readonly Section[],
): void {
  for (const notice of result.notices) log.warn(notice);
  const notes = result.notices.map((notice) => `Note: ${notice}`);
  print(flags, result, () =>
    flags.markdown ? asMarkdown(heading, [...lines, ...notes], sections) : asText(lines, sections),
  );
}

/** The config of a command that only scores, and the input that it needs. */
export async function scoringGraphFrom(
  args: readonly string[],
  flags: ConfigFlags & InputFlags,
  values: Fields = {},
): Promise<{ graph: Graph; reload: Reload; input: string }> {
  const { loadScoringGraph } = await import('../analysis/scoring-graph.ts');
  const reload: Reload = (source) =>
    loadScoringGraph((policy) => graphFrom(args, flags, { ...values, ...policy }, source));
  const graph = await reload({});
  const input = graph.settings.input_jsonl_fpath;
  if (!input && graph.settings.mix) throw new UsageError('this command takes one --input; run it once for each');
  if (!input) throw new UsageError('there is nothing to score; add --input FILE');
  return { graph, reload, input };
}

/** Adds the flags that say how to read answers that were made elsewhere. */
export const withAnswerFlags = (command: Command): Command =>
  command
    .option('--tasks <file>', 'the tasks, if the input holds only ids and answers')
    .option('--key <field>', 'the field that joins an answer to its task (default: its id)')
    .option('--answer-field <field>', 'the column with the answer, or with a list of attempts (default: response)');

/** Parses a flag that takes a list with commas, and may be repeated. */
export function listFlag<T>(parse: (text: string) => T): (text: string, earlier?: readonly T[]) => T[] {
  return (text, earlier = []) => [...earlier, ...text.split(',').map((item) => parse(item.trim()))];
}
