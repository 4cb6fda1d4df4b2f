import {
  BadRow,
  defineResourcesServer,
  type Fields,
  lastMessage,
  Nullable,
  type Static,
  splitThinking,
  Type,
  textOf,
} from 'ng-gym';
import { compilePattern, patternProblem } from 'ng-gym/toolkit';

const Texts = Nullable(Type.Array(Type.String()));
const Verifier = Type.Object({
  type: Type.Enum(['regex', 'inline_prose', 'string_match']),
  verify_regex: Texts,
  verify_min_matches: Nullable(Type.Integer()),
  expected_markers: Texts,
  patterns: Texts,
});
type Verifier = Static<typeof Verifier>;
type Details = Fields & { readonly passed: boolean };

/** Enough lines must match one of the regexes. */
function byLines(text: string, { verify_regex, verify_min_matches }: Verifier): Details {
  const patterns = (verify_regex ?? []).map((source) => compilePattern(source));
  const matching_lines = text.split('\n').filter((line) => patterns.some((pattern) => pattern.test(line))).length;
  const min_matches = verify_min_matches ?? 1;
  return { matching_lines, min_matches, passed: matching_lines >= min_matches };
}

/** Every marker must be there, and nothing else that looks like one. */
function byMarkers(text: string, { expected_markers, patterns }: Verifier): Details {
  const expected = expected_markers ?? [];
  const missing = expected.filter((marker) => !text.includes(marker));
  const found = (patterns ?? []).flatMap((source) => compilePattern(source).findAll(text));
  const spurious = found.map((match) => match.text).filter((marker) => !expected.includes(marker));
  return { expected, missing, spurious, passed: missing.length + spurious.length === 0 };
}

export default defineResourcesServer({
  description: 'Replies in a given layout, or with the right citation markers, checked by regexes',
  task: Type.Object({ verifier: Verifier }),

  checkTask({ verifier }) {
    const key = verifier.type === 'string_match' ? 'patterns' : 'verify_regex';
    const sources = verifier[key] ?? [];
    const problem = sources.map((source) => patternProblem(source)).find(Boolean);
    if (problem) throw new BadRow(`verifier.${key} ${problem}`);
    if (sources.length === 0 && !(key === 'patterns' && verifier.expected_markers?.length)) {
      throw new BadRow(`verifier has nothing to look for; give it ${key === 'patterns' ? 'expected_markers' : key}`);
    }
  },

  verify({ task: { verifier }, answer, response }) {
    // Not the trimmed answer, since a layout may begin with an indent.
    const text = splitThinking(textOf(lastMessage(response)?.content)).answer;
    const details = verifier.type === 'string_match' ? byMarkers(text, verifier) : byLines(text, verifier);
    const passed = details.passed && answer !== '';
    return { reward: Number(passed), match_details: { ...details, passed } };
  },
});
