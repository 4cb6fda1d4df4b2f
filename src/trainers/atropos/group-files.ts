import { appendFileSync, closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { dirname, extname, resolve } from 'node:path';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { mean } from '../../rewards/metrics/statistics.ts';
import { redact } from '../../support/secrets.ts';
import { transcript } from '../figures.ts';
import { redactedJson } from '../trackers/redacted.ts';
import type { ScoredGroup } from './groups.ts';

const HEAD = `<!doctype html>
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Scored groups</title>
<style>
body { font: 15px system-ui; max-width: 60rem; margin: 2rem auto; color-scheme: light dark }
pre { white-space: pre-wrap; border-left: 3px solid gray; padding-left: 1rem }
</style>
<h1>Scored groups</h1>
`;

const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

/** A JSON Lines file of groups, and a page beside it for reading them. Both grow a group at a time. */
export class GroupFiles {
  #count = 0;

  private constructor(
    readonly path: string,
    readonly page: string,
    private readonly lines: number,
    private readonly html: number,
  ) {}

  /** As in Atropos, a name that is taken gets a suffix, so that nothing is overwritten. */
  static open(wanted: string): GroupFiles {
    const extension = extname(wanted);
    const stem = resolve(wanted.slice(0, wanted.length - extension.length));
    for (let attempt = 0; ; attempt++) {
      const base = attempt > 0 ? `${stem}_${attempt}` : stem;
      const [path, page] = [base + extension, `${base}.html`];
      if (existsSync(path) || existsSync(page)) continue;
      try {
        mkdirSync(dirname(path), { recursive: true });
        const files = new GroupFiles(path, page, openSync(path, 'ax'), openSync(page, 'ax'));
        appendFileSync(files.html, HEAD);
        return files;
      } catch (error) {
        const fix = 'name another with --env.data_path_to_save_groups';
        throw new UsageError(`${path} cannot be written (${messageOf(error)}); ${fix}`);
      }
    }
  }

  add(group: ScoredGroup): void {
    const { scores, messages } = group;
    appendFileSync(this.lines, `${redactedJson(group)}\n`);
    const chats = scores.map(
      (score, at) => `<h3>Score ${score}</h3><pre>${escaped(transcript(messages?.[at] ?? []))}</pre>`,
    );
    const summary = `<summary>Group ${++this.#count}: mean score ${mean(scores).toFixed(3)}</summary>`;
    appendFileSync(this.html, redact(`<details>${summary}${chats.join('')}</details>\n`));
  }

  close(): void {
    closeSync(this.lines);
    closeSync(this.html);
  }
}
