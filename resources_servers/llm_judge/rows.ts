/** What a row gives the template: its fields, its conversation and its rubric. */
import {
  BadRow,
  type Fields,
  inputItems,
  isMessage,
  isObject,
  type Log,
  lastUserText,
  type Row,
  splitThinking,
  stringifyJson,
  type Template,
  textOf,
} from 'ng-gym';
import { demandPrompt, readRubric, suggest } from 'ng-gym/toolkit';
import { type Config, isItemName } from './config.ts';

export interface Item {
  readonly criterion: string;
  readonly fields: Fields;
  readonly weight?: number;
  /** With `pass_criteria: NO`, the item is met where the judge finds that it does not hold. */
  readonly inverted: boolean;
}

const valueAt = (root: unknown, name: string): unknown =>
  isObject(root) && Object.hasOwn(root, name)
    ? root[name]
    : name
        .split('.')
        .reduce(
          (outer, key) =>
            outer && typeof outer === 'object' && Object.hasOwn(outer, key) ? (outer as Fields)[key] : undefined,
          root,
        );

function conversationOf({ responses_create_params: params }: Row): string {
  const turns = inputItems(params)
    .filter(isMessage)
    .map(({ role, content }) => {
      const text = textOf(content);
      return `[${role.toUpperCase()}]: ${role === 'assistant' ? splitThinking(text).answer.trim() : text}`;
    });
  return [...(params.instructions ? [`[SYSTEM]: ${params.instructions}`] : []), ...turns].join('\n\n');
}

function lookUp(name: string, task: Row, item: Item | undefined): unknown {
  if (item && isItemName(name))
    return name === 'criterion' ? item.criterion : valueAt(item.fields, name.slice('item.'.length));
  const own = valueAt(task, name) ?? undefined;
  if (own !== undefined || (name !== 'context' && name !== 'question')) return own;
  demandPrompt(lastUserText(task.responses_create_params));
  return name === 'context' ? conversationOf(task) : lastUserText(task.responses_create_params);
}

/** The text for each placeholder but `{response}`. Throws `BadRow` if the row lacks one. */
export function valuesFor({ names }: Template, task: Row, item?: Item): Record<string, string> {
  const entries = [...names]
    .filter((name) => name !== 'response')
    .map((name) => {
      const value = lookUp(name, task, item) ?? undefined;
      if (value !== undefined) return [name, typeof value === 'string' ? value : stringifyJson(value)];
      throw new BadRow(
        `the template has {${name}}, and the row has no such field; ${suggest(name, Object.keys(task))}`,
      );
    });
  return Object.fromEntries(entries);
}

/** The row's rubric, or else the config's. Throws `BadRow`. */
export function rubricOf(task: Row, config: Config, log: Log): Item[] {
  const rubric = task.rubric ?? task.rubrics ?? config.rubric;
  if (!Array.isArray(rubric) || rubric.length === 0)
    throw new BadRow('rubric is missing or empty; give a list of criteria');
  const objects: Fields[] = rubric.map((item) => (isObject(item) ? item : { criterion: item }));
  const scoring = objects.map(({ weight, points, pass_criteria }) => ({ weight, points, pass_criteria }));
  return (readRubric(scoring, log) as Fields[]).map(({ weight, pass_criteria }, at) => {
    const fields = objects[at] as Fields;
    const criterion = fields.criterion ?? fields.criteria ?? fields.question;
    if (typeof criterion !== 'string' || criterion.trim() === '')
      throw new BadRow(`rubric.${at} needs a text as its criterion`);
    if (pass_criteria !== 'YES' && pass_criteria !== 'NO')
      throw new BadRow(`rubric.${at}.pass_criteria must be YES or NO`);
    return { criterion, fields, weight: weight as number | undefined, inverted: pass_criteria === 'NO' };
  });
}

/** Throws `BadRow` if the weights make no sense under the mode. */
export function modeOf(items: readonly Item[], config: Config): NonNullable<Config['aggregation_mode']> {
  const mode = config.aggregation_mode ?? (items.some(({ weight }) => weight !== undefined) ? 'weighted' : 'mean');
  const weights = items.map(({ weight = 1 }) => weight);
  if (mode === 'weighted' && !weights.some((weight) => weight > 0))
    throw new BadRow('rubric has no positive weight; add one');
  if (mode !== 'weighted' && weights.some((weight) => weight < 0)) {
    throw new BadRow(`rubric has a penalty, which aggregation_mode ${mode} would pay for; use weighted`);
  }
  return mode;
}
