/** A report as a few lines and some titled tables, shown as text or as Markdown. */
import { table } from './format.ts';

export interface Section {
  readonly title: string;
  /** The columns' names. Only Markdown shows them, so each cell must read well alone. */
  readonly head?: readonly string[];
  /** A section without rows is left out. */
  readonly rows: readonly (readonly string[])[];
}

/** Cells hold models' and users' text, which must neither break a line nor steer the terminal. */
export const inert = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]+/gu, ' ');
export const escaped = (text: string): string => inert(text).replace(/[\\`*_[\]<>|&~$]/g, '\\$&');
const filled = (sections: readonly Section[]): Section[] => sections.filter(({ rows }) => rows.length > 0);

export const clipped = (text: string, most: number): string => (text.length > most ? `${text.slice(0, most)}…` : text);

export const asGrid = (rows: Section['rows'], indent = ''): string =>
  table(
    rows.map((row) => row.map(inert)),
    indent,
  );

/** The first row is the head. */
export function asMarkdownTable([head = [], ...rows]: Section['rows']): string {
  const line = (cells: readonly string[]): string => `| ${cells.map(escaped).join(' | ')} |`;
  return [head, head.map(() => '---'), ...rows].map(line).join('\n');
}

/** The sections of one environment among several. */
export const titledBy = (name: string, sections: readonly Section[]): Section[] =>
  sections.map((section) => ({ ...section, title: `${name}: ${section.title}` }));

export function asText(lines: readonly string[], sections: readonly Section[]): string {
  const tables = filled(sections).map(({ title, rows }) => `${inert(title)}\n${asGrid(rows, '  ')}`);
  return [lines.map(inert).join('\n'), ...tables].join('\n\n');
}

export function asMarkdown(heading: string, lines: readonly string[], sections: readonly Section[]): string {
  const tables = filled(sections).map(
    ({ title, rows, head = rows[0]?.map(() => '') ?? [] }) =>
      `## ${escaped(title)}\n\n${asMarkdownTable([head, ...rows])}`,
  );
  return [`# ${escaped(heading)}`, ...lines.map(escaped), ...tables].join('\n\n');
}
