/** Whether a program's output is the expected one. */

/** With a leading zero, digits may be a string of bits. */
const DECIMAL = /^([+-]?)(0|[1-9]\d*|(?=\.\d))(\.\d*)?(e[+-]?\d+)?$/i;
const MARGIN = 1e-6;

function sameNumber(expected: string, got: string): boolean {
  const [wanted, given] = [DECIMAL.exec(expected), DECIMAL.exec(got)];
  if (!wanted || !given) return false;
  const [a, b] = [Number(expected), Number(got)];
  if (wanted[3] !== undefined || wanted[4] !== undefined) {
    return expected === got || (Number.isFinite(a) && Math.abs(a - b) <= MARGIN * Math.max(1, Math.abs(a)));
  }
  // A whole number has no relative margin, which would let 1000000100.0 pass for 1000000007.
  if (Number.isSafeInteger(a)) return Math.abs(a - b) <= MARGIN;
  return a === b && wanted[2] === given[2] && !given[4] && !/[1-9]/.test(given[3] ?? '');
}

function sameLine(expected: string, got: string): boolean {
  if (expected === got) return true;
  if (/^(?:yes|no)$/i.test(expected)) return expected.toLowerCase() === got.toLowerCase();
  const [wanted, given] = [expected.split(/\s+/), got.split(/\s+/)];
  return wanted.length === given.length && wanted.every((word, at) => sameNumber(word, given[at] as string));
}

const linesOf = (text: string): string[] =>
  text
    .trim()
    .split('\n')
    .map((line) => line.trim());

/** How the two differ, if they do. Space around a line, the case of yes and no, and a decimal's last digits do not count. */
export function difference(expected: string, got: string): string | undefined {
  if (expected === got) return undefined;
  const [wanted, given] = [linesOf(expected), linesOf(got)];
  if (wanted.length !== given.length) return `the output has ${given.length} lines, and not ${wanted.length}`;
  const at = wanted.findIndex((line, index) => !sameLine(line, given[index] as string));
  return at < 0 ? undefined : `line ${at + 1} of the output is wrong`;
}
