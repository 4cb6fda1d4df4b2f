import { pendingWork } from '../compare/evaluated.ts';
import { read } from '../read/read.ts';
import { hasVariable } from '../read/tree.ts';

/** Words after a subject. "Is the" and the like are left out: they say what the value is the value of. */
const PREDICATE =
  /^(?:(?:is|was)\b(?! (?:\w+ )?(?:(?:the|our|my|its|their) (?!question|problem|task|expression|same)|correct|right))|(?:equals|means|gives|makes|becomes|involves|requires|needs|looks|seems|(?:can|could|will|would|must|should) be)\b)/;
/** Words before something that is still to be worked out. */
const TAKES_ON =
  /\b(?:to find|(?:add|subtract|multiply|divide|compute|calculate|evaluate|simplify|solve|consider|(?:work|figure) out)|(?:what|how much) is|ask(?:s|ed|ing)(?: \w+)? (?:for|about))(?: the (?:\w+ )?(?:of|expression|sum|product))?(?: :)?$/;

/**
 * Whether `text` is arithmetic that a sentence talks about and does not conclude with, as in "7 + 8 is easy" and "we
 * add 7 + 8". The words around it are in lower case with single spaces.
 */
export function isWorking(text: string, before: string, after: string): boolean {
  if (/^[-\d.,]*$|[=<>]/.test(text)) return false;
  if (!((after !== '' && PREDICATE.test(after)) || (before !== '' && TAKES_ON.test(before.slice(-60))))) return false;
  const reading = read(text);
  return 'node' in reading && !hasVariable(reading.node) && pendingWork(reading.node) > 0;
}
