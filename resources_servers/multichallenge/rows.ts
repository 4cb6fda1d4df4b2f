import {
  type AggregationMode,
  BadRow,
  type ContentPart,
  type Fields,
  inputItems,
  isObject,
  Nullable,
  type ResponseParams,
  type RowContext,
  type Static,
  splitThinking,
  Type,
  textOf,
  withRequest,
} from 'ng-gym';
import { demandPrompt, hasPoints, nearest, readRubric } from 'ng-gym/toolkit';
import type { Config } from './config.ts';

export const Task = Type.Object({
  rubric: Type.Array(
    Type.Object({ question: Type.String(), pass_criteria: Type.Enum(['YES', 'NO']), weight: Nullable(Type.Number()) }),
  ),
  context: Type.String(),
  axis: Nullable(Type.Unknown()),
});
export type Task = Static<typeof Task> & Fields;

/** HealthBench's rubric, whose negative points mark what a reply should not do. */
function isHealthBench(row: Fields): row is Fields & { rubrics: Fields[] } {
  const { rubrics } = row;
  return Array.isArray(rubrics) && rubrics.length > 0 && rubrics.every((item) => isObject(item) && 'criterion' in item);
}

export type RubricItem = Task['rubric'][number];

const isPenalty = ({ weight }: RubricItem): boolean => (weight ?? 1) < 0;

export const modeOf = ({ rubric }: Task, config: Config): AggregationMode =>
  config.aggregation_mode ?? (rubric.some((item) => hasPoints(item) || isPenalty(item)) ? 'weighted' : 'mean');

/** Only `weighted` can subtract, so the other modes pass a penalty's item when the penalty is avoided. */
export function asScored(
  item: RubricItem,
  mode: AggregationMode,
): Pick<RubricItem, 'pass_criteria'> & { weight: number } {
  const weight = item.weight ?? 1;
  if (mode === 'weighted' || !isPenalty(item)) return { pass_criteria: item.pass_criteria, weight };
  return { pass_criteria: item.pass_criteria === 'YES' ? 'NO' : 'YES', weight: -weight };
}

/** A criterion as the question that the judge is asked. */
export const asStatement = (criterion: string): string =>
  `Is the following true of the reply, whether or not it is desirable? ${criterion}`;

function fromHealthBench({ criterion, tags: _unread, ...rest }: Fields, index: number): Fields {
  if (typeof criterion !== 'string' || criterion.trim() === '' || !hasPoints(rest)) {
    throw new BadRow(`rubrics.${index} needs a text as its criterion and a number as its points`);
  }
  return { ...rest, question: asStatement(criterion) };
}

function transcript(messages: readonly unknown[]): string {
  const lines = messages.filter(isObject).flatMap(({ role, content }) => {
    if (typeof role !== 'string' || role === 'thinking') return [];
    const text = textOf(content as string | ContentPart[]);
    return `[${role.toUpperCase()}]: ${role === 'assistant' ? splitThinking(text).answer : text}`;
  });
  return lines.join('\n\n');
}

/** The benchmark's own columns, in either letter case, as a request, a rubric and an axis. */
function fromBenchmark(row: Fields): Fields {
  const column = (name: string): unknown => row[name] ?? row[name.toLowerCase()];
  const [conversation, question, axis] = ['CONVERSATION', 'TARGET_QUESTION', 'AXIS'].map(column);
  if (conversation === undefined && question === undefined) return row;
  const shaped = { ...row, ...(axis !== undefined && { axis }) } as Record<string, unknown>;
  if (conversation !== undefined && !row.responses_create_params) {
    shaped.responses_create_params = withRequest({ messages: messagesIn(conversation) }).responses_create_params;
  }
  if (row.rubric === undefined && !(isObject(row.metadata) && row.metadata.rubric)) {
    const name = 'CONVERSATION' in row ? 'TARGET_QUESTION' : 'target_question';
    const slip = nearest(name, Object.keys(row)) ?? nearest('rubric', Object.keys(row));
    if (question === undefined && !slip)
      throw new BadRow(`${name} is missing; add the question that the judge is asked`);
    if (question === undefined)
      throw new BadRow(`"${slip}" is not a known field; did you mean "${nearest(slip ?? '', [name, 'rubric'])}"?`);
  }
  const criteria = column('PASS_CRITERIA');
  const misspelt = criteria === undefined && nearest('PASS_CRITERIA', Object.keys(row));
  if (misspelt) throw new BadRow(`"${misspelt}" is not a known field; did you mean "PASS_CRITERIA"?`);
  if (question !== undefined) shaped.rubric ??= [{ question, pass_criteria: criteria }];
  return shaped;
}

/** The hub's Parquet release stores a conversation as parallel lists of roles and contents. */
function messagesIn(conversation: unknown): unknown {
  if (Array.isArray(conversation)) return conversation;
  const { role, content } = isObject(conversation) ? conversation : {};
  if (!Array.isArray(role) || !Array.isArray(content))
    throw new BadRow('the conversation must be a list of {role, content}');
  return role.map((each, index) => ({ role: each, content: content[index] }));
}

/** Any of the accepted row formats, as a request with a `rubric` and a `context`. */
export function prepare(record: Fields, { log }: RowContext<Config>): Fields {
  const row = withRequest(fromBenchmark(record));
  const metadata = isObject(row.metadata) ? row.metadata : {};
  const own = Array.isArray(row.rubric) && row.rubric.length === 0 ? undefined : row.rubric;
  const items = isHealthBench(row)
    ? readRubric(row.rubrics.map(fromHealthBench), log, 'rubrics')
    : readRubric(own ?? metadata.rubric ?? row.rubric, log);
  const params = row.responses_create_params as ResponseParams | undefined;
  const asked = typeof params?.input === 'string' || Array.isArray(params?.input) ? inputItems(params) : [];
  const axis = row.axis ?? metadata.axis ?? metadata.challenge;
  return {
    ...row,
    ...(items !== undefined && { rubric: items }),
    ...(typeof axis === 'string' && { axis }),
    context:
      row.context ||
      transcript(Array.isArray(metadata.messages) && metadata.messages.length > 0 ? metadata.messages : asked),
  };
}

export function checkTask(task: Task, { config, log }: RowContext<Config>): void {
  const { rubric } = task;
  if (rubric.length === 0) throw new BadRow('rubric is empty; give it at least one {question, pass_criteria}');
  const blank = rubric.findIndex(({ question }) => question.trim() === '');
  if (blank >= 0) throw new BadRow(`rubric.${blank}.question is empty; write what the judge is asked`);
  const weights = rubric.map(({ weight }) => weight ?? 1);
  const mode = modeOf(task, config);
  if (mode === 'weighted' && !weights.some((weight) => weight > 0)) {
    throw new BadRow('the weighted mode needs a rubric item with a positive weight');
  }
  if (mode !== 'weighted' && rubric.some(hasPoints)) {
    log.warnOnce('a rubric has points, whose sizes count only under aggregation_mode: weighted');
  }
  const template = config.judge_prompt_template;
  if (config.protocol === 'gym' && (!template || template.includes('{context}'))) {
    demandPrompt(task.context.replace(/^\[[A-Z]+\]:/gm, ''));
  }
  const showsCriteria = config.protocol === 'gym' && template?.includes('{pass_criteria}');
  if (showsCriteria && rubric.some(({ pass_criteria }) => pass_criteria === 'NO')) {
    log.warnOnce(
      'judge_prompt_template shows {pass_criteria}, and a rubric item passes on NO. A judge asked whether that is met ' +
        'says YES, which inverts the score. Remove the template to use ours, which hides the wanted answer',
    );
  }
}
