import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { type EnvironmentSpec, GYM } from '../../support/python-environment.ts';

/** NeMo Gym itself, by name or as the repository two folders up. The group is its extras. */
const GYM_LINE = /^(?:(?:-e|--editable)[\s=]+)?(?:nemo[-_]gym(?![\w.-])|\.\.\/\.\.\/?(?=$|[\s[]))\s*(?:\[([^\]]*)\])?/i;

const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8') : '');

function linesOf(text: string): string[] {
  const lines = text.replace(/\\\r?\n/g, ' ').split('\n');
  return lines.map((line) => line.replace(/(?:^|\s)#.*/s, '').trim()).filter(Boolean);
}

/** Enough to tell whether a project needs more than NeMo Gym. uv reads the file itself. */
function dependenciesOf(project: string): string[] {
  const list = /^dependencies\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/m.exec(linesOf(project).join('\n'))?.[1] ?? '';
  return [...list.matchAll(/"([^"]*)"|'([^']*)'/g)].map((match) => match[1] ?? match[2] ?? '');
}

/** The environment for the server in a folder: the shared one, unless its requirements go beyond NeMo Gym. */
export function environmentFor(folder: string): EnvironmentSpec {
  const [project, overrides] = [join(folder, 'pyproject.toml'), join(folder, 'overrides.txt')];
  const listed = linesOf(textOf(join(folder, 'requirements.txt')));
  const declared = dependenciesOf(textOf(project));
  const isOwn = (line: string): boolean => !GYM_LINE.test(line);
  const asked = [...listed, ...declared].flatMap((line) => GYM_LINE.exec(line)?.[1]?.split(',') ?? []);
  // `dev` brings linters and test runners.
  const extras = [...new Set(asked.map((extra) => extra.trim()))].filter((extra) => extra && extra !== 'dev').sort();
  // The list is read from another folder, so the files that it includes need their whole path.
  const own = listed
    .filter(isOwn)
    .map((line) =>
      line.replace(
        /^(-[rc]|--requirement|--constraint)[\s=]+(?!\w+:\/\/)(.+)/,
        (_, flag, file) => `${flag} ${resolve(folder, file)}`,
      ),
    );
  const fromProject = declared.some(isOwn);
  if (own.length + extras.length === 0 && !fromProject && !existsSync(overrides)) return GYM;

  const gym = GYM.requirements.map((pin) => (extras.length > 0 ? pin.replace('==', `[${extras}]==`) : pin));
  const requirements = [...gym, ...own];
  const included = own
    .flatMap((line) => /^(?:-[rc]|--requirement|--constraint) (.+)/.exec(line)?.[1] ?? [])
    .map(textOf);
  const local = own.some((line) => /(?:^|\s)\.\.?(?:\/|$)/.test(line));
  const content = [requirements, included, fromProject && declared, textOf(overrides), local && folder];
  const hash = createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 12);
  const flags = [
    ...(fromProject ? ['--no-sources', '--requirements', project] : []),
    ...(existsSync(overrides) ? ['--overrides', overrides] : []),
  ];
  const label = `the requirements of ${basename(folder)}`;
  return { name: `${GYM.name}-${hash}`, python: GYM.python, requirements, label, flags, folder };
}
