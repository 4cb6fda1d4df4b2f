/** Checks of the rewards that a server gives. */
import { CUT_OFF } from '../../contract/items.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { ModelResponse, Row } from '../../contract/wire.ts';
import { LocalResources } from '../../runtime/local/resources.ts';
import { type Finding, failed, passed, replyOf, type Subject, skipped } from './subject.ts';

const REPEATS = 4;
/** How many rows get the costlier probes. */
const FEW = 5;
const BY_DEEDS = 'the reward is for what is done, which the check oracle tries';
const REFERENCE =
  /^(?:ground_truth|answer|solution|label|(?:expected|correct|gold|golden|reference|target)(?:_(?:answer|output|response|text))?)$/i;

/** What a policy may well say. Each is the policy's doing, so each must get a reward. */
const ODD_REPLIES: Readonly<Record<string, ModelResponse>> = {
  'an empty answer': replyOf(''),
  'a wrong answer': replyOf('I think it is 17, or perhaps a teapot.'),
  'no output': replyOf('', { output: [] }),
  'a cut-off answer': replyOf('<think>First, {"a": [\\frac{1}{', CUT_OFF),
  'odd characters': replyOf('{answer} $& \\ \u0000 ((( 答案 🙂 NaN'),
  'the answer null': replyOf('null'),
  'a long answer': replyOf('and so on, '.repeat(1000)),
};

/** Replies that should earn the most: the server's own, else the row's reference in the usual wrappings. */
function goldsOf({ definition, node }: Subject, row: Row): { texts: string[]; certain: boolean } {
  const own = definition?.goldAnswer?.(row, node.config);
  if (own !== undefined) return { texts: [own], certain: true };
  const texts = Object.entries(row)
    .filter(([key, value]) => REFERENCE.test(key) && value !== null && value !== '')
    .flatMap(([, value]) => (Array.isArray(value) ? [value, ...value.slice(0, 1)] : [value]))
    .map((value) => (typeof value === 'string' ? value : stringifyJson(value)))
    .flatMap((text) => [text, `\\boxed{${text}}`, `Answer: ${text}`, `<answer>${text}</answer>`, `#### ${text}`]);
  // With tools, the reward may be for what the policy did and not for what it said.
  return { texts, certain: !row.responses_create_params.tools?.length };
}

export async function finiteRewards(subject: Subject): Promise<Finding> {
  if (subject.definition?.oracle) return skipped(BY_DEEDS);
  let count = 0;
  for (const [index, { place, row }] of subject.samples.good.entries()) {
    const golds = goldsOf(subject, row).texts.slice(0, 1);
    const odd = Object.entries(ODD_REPLIES).slice(0, index < FEW ? undefined : 2);
    for (const [what, response] of [...odd, ...golds.map((text) => ['the gold answer', replyOf(text)] as const)]) {
      const verdict = await subject.score(`${place}, ${what}`, row, response);
      try {
        stringifyJson(verdict);
      } catch {
        return failed(`${place}, ${what}: the result cannot be written as JSON; return plain data`);
      }
      count++;
    }
  }
  return passed(`${count} answers got a finite reward`);
}

export async function sameReward(subject: Subject): Promise<Finding> {
  if (subject.definition?.rescore === 'never')
    return skipped("the server says that it cannot repeat (rescore: 'never')");
  const cases = subject.samples.good.slice(0, FEW).flatMap(({ place, row }) => {
    const texts = ['', 'Perhaps 17.', ...goldsOf(subject, row).texts.slice(0, 2)];
    return texts.map((text) => ({
      what: `${place}, the answer ${JSON.stringify(text.slice(0, 40))}`,
      row,
      reply: replyOf(text),
    }));
  });
  const first = new Map<object, number>();
  for (let round = 0; round < REPEATS; round++) {
    // Another order shows a reward that depends on the call before.
    for (const each of round % 2 ? cases.toReversed() : cases) {
      const { reward } = await subject.score(each.what, each.row, each.reply);
      const earlier = first.get(each) ?? reward;
      if (Math.abs(earlier - reward) > 1e-12) {
        return failed(`${each.what} got ${earlier}, then ${reward}; seed any randomness from the row`);
      }
      first.set(each, earlier);
    }
  }
  return passed(`${cases.length} answers got the same reward ${REPEATS} times`);
}

export async function goldBeatsEmpty(subject: Subject): Promise<Finding> {
  const { samples, standIn } = subject;
  if (subject.definition?.oracle) return skipped(BY_DEEDS);
  let beaten = 0;
  let excuse = 'no row has a reference answer; add goldAnswer to the server';
  for (const { place, row } of samples.good) {
    const { texts, certain } = goldsOf(subject, row);
    if (texts.length === 0) continue;
    const empty = (await subject.score(`${place}, an empty answer`, row, replyOf(''))).reward;
    const judged = standIn.calls;
    let best = Number.NEGATIVE_INFINITY;
    for (const text of texts) {
      const before = standIn.calls;
      const { reward } = await subject.score(`${place}, the gold answer`, row, replyOf(text));
      if (standIn.calls === before) best = Math.max(best, reward);
      if (best > empty) break;
    }
    if (best > empty) beaten++;
    else if (standIn.calls > judged) excuse = 'only a real judge can tell; name one, or pass --model-url and --model';
    else if (!certain) excuse = 'the reference alone earns nothing, and the reward may need tool calls';
    else {
      const gold = JSON.stringify(texts[0]?.slice(0, 60));
      return failed(`${place}: the gold ${gold} got ${best}, and an empty answer ${empty}; mend verify, or goldAnswer`);
    }
  }
  const rest = beaten < samples.good.length ? '; the others could not be tried' : '';
  return beaten > 0 ? passed(`on ${beaten} of ${samples.good.length} rows${rest}`) : skipped(excuse);
}

/** Every task is tried, so that one run names all that are at fault. */
export async function oracle(subject: Subject): Promise<Finding> {
  const { link, samples } = subject;
  if (!(link instanceof LocalResources)) return skipped('the server is in another process');
  const problems: string[] = [];
  for (const { place, row } of samples.good) {
    const task = String(row.task_id ?? place);
    try {
      const solved = await subject.rollout(task, (call) => link.oracle(row, call));
      if (!solved) problems.push(`${task} has no oracle; add its solution`);
      else if (!(solved.reward >= 1)) problems.push(`${task}: the oracle earns ${solved.reward}, where it must earn 1`);
      const { reward } = await subject.score(`${task}, doing nothing`, row, replyOf(''));
      if (reward !== 0) problems.push(`${task}: doing nothing earns ${reward}, where it must earn 0; mend its tests`);
    } catch (error) {
      problems.push((error as Error).message);
    }
  }
  if (problems.length > 0) return failed(problems.join('\n'));
  return passed(`on ${samples.good.length} tasks the oracle earns 1, and doing nothing earns 0`);
}
