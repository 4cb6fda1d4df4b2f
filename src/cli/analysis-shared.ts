/** What the commands that read runs have in common. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { log } from '../support/log.ts';
import { asMarkdown, asText, type Section } from './sections.ts';
import { type CommonFlags, print } from './shared.ts';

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
