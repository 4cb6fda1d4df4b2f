import { type ConfigProblem, type Neighbour, Nullable, type Ref, ResourcesRef, type Static, Type } from 'ng-gym';
import { patternProblem } from 'ng-gym/toolkit';

const closed = { additionalProperties: false };

export const ExactMatch = Type.Object(
  {
    field: Type.String({ default: 'expected_answer', description: "The row's field: one answer, or a list of them" }),
    extract: Nullable(Type.String({ description: 'A regex; its last match, or the first group of that, is compared' })),
    ignore_case: Type.Boolean({ default: false }),
  },
  closed,
);

export const Regex = Type.Object(
  {
    pattern: Type.String({ minLength: 1, description: "In Python's syntax" }),
    ignore_case: Type.Boolean({ default: false }),
    full_match: Type.Boolean({ default: false, description: 'The whole answer must match' }),
  },
  closed,
);

export const Format = Type.Enum(['boxed', 'json', 'answer_tag', 'think']);

export const LengthPenalty = Type.Object(
  {
    unit: Type.Enum(['characters', 'words', 'tokens'], { default: 'characters' }),
    free: Type.Integer({ minimum: 0, default: 0, description: 'The length that costs nothing' }),
    limit: Type.Integer({ minimum: 0, description: 'The length at which the score reaches -1' }),
  },
  closed,
);

const Component = Type.Object(
  {
    weight: Type.Number({ default: 1 }),
    server: Type.Optional(ResourcesRef()),
    exact_match: Type.Optional(ExactMatch),
    regex: Type.Optional(Regex),
    format: Type.Optional(Format),
    length_penalty: Type.Optional(LengthPenalty),
  },
  closed,
);
export type Component = Static<typeof Component>;

const KINDS = ['server', 'exact_match', 'regex', 'format', 'length_penalty'] as const;

export const Config = Type.Object({
  components: Type.Record(Type.String(), Component, {
    description: `By name: a weight, and one of ${KINDS.join(', ')}`,
  }),
});
export type Config = Static<typeof Config>;

function problemsOf(component: Component): ConfigProblem[] {
  const { exact_match, regex, length_penalty, weight } = component;
  const kinds = KINDS.filter((kind) => component[kind] !== undefined);
  const found = {
    '': kinds.length !== 1 && `needs exactly one of ${KINDS.join(', ')}, and has ${kinds.join(' and ') || 'none'}`,
    '.exact_match.extract': exact_match?.extract && patternProblem(exact_match.extract),
    '.regex.pattern': regex && patternProblem(regex.pattern),
    '.length_penalty.limit': length_penalty && length_penalty.limit < length_penalty.free && 'must be at least free',
    '.weight': length_penalty && weight < 0 && 'would pay for length, as the score is negative; make it positive',
  };
  return Object.entries(found).flatMap(([key, message]) => (message ? { key, message } : []));
}

export function checkConfig({ config }: { readonly config: Config }): ConfigProblem[] {
  const components = Object.entries(config.components);
  if (components.length === 0) return [{ key: 'components', message: 'is empty; add one, such as {format: boxed}' }];
  return components.flatMap(([name, component]) =>
    problemsOf(component).map(({ key, message }) => ({ key: `components.${name}${key}`, message })),
  );
}

function leadsTo(target: string, start: Ref, lookUp: (ref: Ref) => Neighbour): boolean {
  const reached = new Map([[start.name, start]]);
  for (const ref of reached.values()) for (const next of lookUp(ref).refs) reached.set(next.name, next);
  return reached.has(target);
}

/** The policy talks to the composite alone, so a component would score a session that it never touched. */
export function checkRefs(config: Config, lookUp: (ref: Ref) => Neighbour, own: string): ConfigProblem[] {
  return Object.entries(config.components).flatMap(([name, { server }]) => {
    if (!server) return [];
    const key = `components.${name}.server`;
    if (leadsTo(own, server, lookUp)) return { key, message: `leads back to ${own}; name another server` };
    const { definition } = lookUp(server);
    if (definition?.type !== 'resources_servers') return [];
    if (!definition.session && Object.keys(definition.tools ?? {}).length === 0) return [];
    const message = `names ${server.name}, which has tools or a session, and a composite scores the answer only; point the agent at ${server.name} itself, and add the other rewards in its verify`;
    return { key, message };
  });
}
