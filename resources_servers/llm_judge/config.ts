import {
  AGGREGATION_MODES,
  type ConfigProblem,
  compileTemplate,
  messageOf,
  Nullable,
  type Static,
  type StaticContext,
  type Template,
  Type,
} from 'ng-gym';
import { JudgeKeys, patternProblem, promptIn } from 'ng-gym/toolkit';

const Rewards = (description: string): Type.TUnsafe<Record<string, number>> =>
  Type.Unsafe({ type: 'object', additionalProperties: { type: 'number' }, minProperties: 2, description });
const Range = (description: string): Type.TUnsafe<[number, number]> =>
  Type.Unsafe(Type.Array(Type.Number(), { minItems: 2, maxItems: 2, description }));

const Rule = Type.Object(
  {
    matches: Nullable(Type.String({ description: 'A regex that is found in the answer' })),
    equals: Nullable(Type.String({ description: 'A template that the answer equals, but for case and spacing' })),
    reward: Type.Number(),
  },
  { additionalProperties: false },
);

export const Config = Type.Object({
  ...JudgeKeys.properties,
  judge_prompt_template: Nullable(Type.String({ description: 'With {response}, {context} and any field of the row' })),
  judge_prompt_template_fpath: Nullable(Type.String({ description: 'A file that holds the template' })),
  labels: Nullable(Rewards('Each label with its reward')),
  scale: Nullable(Range('[low, high]: the judge gives [[N]], and the reward runs from 0 to 1')),
  json_field: Nullable(Type.String({ minLength: 1, description: "The verdict's dotted field in the judge's JSON" })),
  json_values: Nullable(Rewards('Each value of json_field with its reward')),
  json_scale: Nullable(Range('[low, high] of a number in json_field; by default 0 to 1')),
  rubric: Nullable(Type.Array(Type.Unknown(), { minItems: 1, description: 'For rows that have none' })),
  aggregation_mode: Nullable(
    Type.Enum([...AGGREGATION_MODES, 'product'], { description: 'By default mean; weighted if an item has a weight' }),
  ),
  decide_first: Type.Array(Rule, { default: [], description: 'The first that fits gives the reward, with no judge' }),
  swap_with: Nullable(
    Type.String({ description: 'Ask again with {response} and this field swapped; the lower counts' }),
  ),
  on_empty_response: Type.Enum(['zero', 'judge'], { default: 'zero' }),
});
export type Config = Static<typeof Config>;

const templates = new WeakMap<Config, Template>();

/** Throws if the file cannot be read. */
export function templateOf({ config, resolvePath }: StaticContext<Config>): Template {
  const { judge_prompt_template: inline, judge_prompt_template_fpath: path } = config;
  const template = templates.get(config) ?? compileTemplate(inline ?? promptIn(resolvePath(path ?? '')));
  templates.set(config, template);
  return template;
}

/** A template that names an item is filled once for each item of the rubric. */
export const isItemName = (name: string): boolean => name === 'criterion' || name.startsWith('item.');
export const asksByItem = ({ names }: Template): boolean => [...names].some(isItemName);

function oneOf(config: Config, keys: readonly (keyof Config)[]): ConfigProblem[] {
  const [first, second] = keys.filter((key) => (config[key] ?? undefined) !== undefined);
  if (!first) return [{ key: '', message: `needs one of ${keys.join(', ')}; add it` }];
  const advice = second === 'json_field' ? '; json_values and json_scale say what that field holds' : '';
  return second ? [{ key: second, message: `cannot stand beside ${first}; keep one${advice}` }] : [];
}

function* templateProblems(context: StaticContext<Config>): Generator<ConfigProblem> {
  const { judge_prompt_template: inline, swap_with, rubric } = context.config;
  const key = typeof inline === 'string' ? 'judge_prompt_template' : 'judge_prompt_template_fpath';
  try {
    const template = templateOf(context);
    if (!template.names.has('response'))
      yield { key, message: 'has no {response}, so the judge would not see the answer; add it' };
    if (rubric && !asksByItem(template))
      yield { key, message: 'has no {criterion}, so the judge would not see the rubric; add it' };
    if (swap_with && (swap_with === 'response' || !template.names.has(swap_with))) {
      yield { key: 'swap_with', message: 'must name a placeholder of the template other than {response}' };
    }
  } catch (error) {
    yield { key, message: `cannot be read: ${messageOf(error)}` };
  }
}

function* verdictProblems(config: Config): Generator<ConfigProblem> {
  for (const key of ['scale', 'json_scale'] as const) {
    const [low, high] = config[key] ?? [0, 1];
    if (low >= high) yield { key, message: 'must go from low to high, such as [1, 5]' };
  }
  for (const key of ['json_values', 'json_scale'] as const) {
    if (config[key] && !config.json_field) yield { key, message: 'describes json_field, which is not set; add that' };
  }
  if (config.json_values && config.json_scale)
    yield { key: 'json_scale', message: 'cannot stand beside json_values; keep one' };
  for (const key of ['labels', 'json_values'] as const) {
    const folded = Object.keys(config[key] ?? {}).map((label) => label.toLowerCase().replace(/[\s*_`]/g, ''));
    if (folded.includes('') || new Set(folded).size < folded.length) {
      yield { key, message: 'has a blank label, or two that differ only in case or spacing; rename one' };
    }
  }
}

export function checkConfig(context: StaticContext<Config>): ConfigProblem[] {
  const { config } = context;
  const unclear = oneOf(config, ['judge_prompt_template', 'judge_prompt_template_fpath']);
  const ofRules = config.decide_first.flatMap(({ matches, equals }, at) => {
    const isOne = (typeof matches === 'string') !== (typeof equals === 'string');
    const message = isOne ? patternProblem(matches ?? '') : 'needs matches or equals, and not both';
    return message ? { key: `decide_first.${at}`, message } : [];
  });
  return [
    ...(unclear.length > 0 ? unclear : templateProblems(context)),
    ...oneOf(config, ['labels', 'scale', 'json_field']),
    ...verdictProblems(config),
    ...ofRules,
  ];
}
