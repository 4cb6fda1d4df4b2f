import { type Static, Type } from 'typebox';
import { readSideFile } from '../config/side-file.ts';
import { messageOf, UsageError } from '../contract/failure.ts';
import { FAULTS, type FaultName, MockReply, type MockRequest } from '../models/mock/replies.ts';
import { suggest } from '../support/nearest.ts';
import { seededRandom } from '../support/random.ts';

/** A reply, and when it is given. The first rule whose conditions all hold is used. */
const Rule = Type.Object(
  {
    match: Type.Optional(Type.String({ description: 'A regular expression, searched for in the whole conversation' })),
    turn: Type.Optional(Type.Integer({ minimum: 1 })),
    times: Type.Optional(Type.Integer({ minimum: 1, description: 'How often the rule applies before it is spent' })),
    ...MockReply.properties,
  },
  { additionalProperties: false },
);
export type Rule = Static<typeof Rule>;

export interface Script {
  readonly rules?: readonly Rule[];
  /** Each fault with the share of requests that it spoils. */
  readonly faults?: readonly (readonly [FaultName, number])[];
  readonly seed?: number;
  readonly latencyMs?: number;
}

/** Reads a script's file, which is tried against the working folder and then the package. Throws `UsageError`. */
export function readScript(path: string): Rule[] {
  const rules = readSideFile(path, [], Type.Array(Rule), 'a mock script');
  for (const [index, { match = '' }] of rules.entries()) {
    try {
      new RegExp(match);
    } catch (error) {
      throw new UsageError(
        `${path}: rule ${index + 1}: ${messageOf(error)}; put a \\ before a sign that is plain text`,
      );
    }
  }
  return rules;
}

/** Reads flags such as `429=0.1`. A fault without a share spoils every request. */
export function parseFaultRates(flags: readonly string[]): [FaultName, number][] {
  return flags.map((flag) => {
    const [name = '', share = '1'] = flag.split('=');
    const fault = /^[45]\d\d$/.test(name) ? Number(name) : FAULTS.find((known) => known === name);
    if (!fault)
      throw new UsageError(`--fault ${flag}: give an HTTP status from 400 to 599, or a name; ${suggest(name, FAULTS)}`);
    if (!(Number.parseFloat(share) >= 0 && Number(share) <= 1))
      throw new UsageError(`--fault ${flag}: the share must be from 0 to 1`);
    return [fault, Number(share)];
  });
}

/** With no rule, a prompt that offers a verdict label gets the first one, so that a judged config runs. */
function defaultReply({ text }: MockRequest): MockReply {
  const label = /\[\[(?:YES|A=B)\]\]/.exec(text)?.[0];
  return { text: label ? `This is a scripted verdict.\n${label}` : 'This is a scripted reply.' };
}

export function scripted({
  rules = [],
  faults = [],
  seed = 1,
  latencyMs = 0,
}: Script): (request: MockRequest) => MockReply {
  const random = seededRandom(seed);
  const live = rules.map((rule) => ({
    rule,
    pattern: new RegExp(rule.match ?? '', 's'),
    left: rule.times ?? Number.POSITIVE_INFINITY,
  }));
  return (request) => {
    let draw = random();
    const [fault] =
      faults.find(([, share]) => {
        draw -= share;
        return draw < 0;
      }) ?? [];
    // A stream outlives `idle_cut`, and needs the scripted reply.
    if (fault && !(fault === 'idle_cut' && request.body.stream)) return { fault, delay_ms: latencyMs };
    const found = live.find(
      ({ rule, pattern, left }) =>
        left > 0 && (rule.turn ?? request.turn) === request.turn && pattern.test(request.text),
    );
    if (found) found.left--;
    return { delay_ms: latencyMs, ...(found?.rule ?? defaultReply(request)) };
  };
}
