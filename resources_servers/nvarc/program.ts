import { type Call, parseOr, type Sandboxes } from 'ng-gym';
import { asGrid, type Grid } from './grid.ts';

/** The wanted grid never enters the sandbox, so a program gains nothing by printing in the runner's place. */
const RUNNER = `
import json, os, sys
grid = json.load(sys.stdin)
result = os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
names = {"__name__": "solution"}
exec(compile(SOURCE, "solution.py", "exec"), names)
json.dump(names["transform"](grid), result, default=lambda array: array.tolist())
result.flush()
os._exit(0)
`;

function lastBlock(text: string, opening: RegExp): string | undefined {
  let block: string | undefined;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    const end = text.indexOf('```', opening.lastIndex);
    if (end < 0) break;
    block = text.slice(opening.lastIndex, end);
    opening.lastIndex = end + 3;
  }
  return block;
}

/** The last block of Python, else the last unmarked block, else all the text if it defines `transform`. */
export function programIn(text: string): string | undefined {
  const block = lastBlock(text, /```python[^\S\n]*\n/g) ?? lastBlock(text, /```[^\S\n]*\n/g);
  return (block ?? (text.includes('def transform') ? text : undefined))?.trim();
}

/** What the program's `transform` makes of a grid. Undefined if it crashes, meets a limit or gives no grid. */
export function transformed(
  sandboxes: Sandboxes,
  program: string,
  grid: Grid,
  cpuS: number,
  call: Call,
): Promise<Grid | undefined> {
  // A JSON string is a Python one too. In the script, the sandbox sees which packages the program imports.
  const script = `SOURCE = ${JSON.stringify(program)}${RUNNER}`;
  return sandboxes.withBoxes(call.signal, async (open) => {
    const box = await open('policy');
    const { exitCode, limit, stdout } = await box.ask(
      sandboxes.start({ script }, { cpuS, stdin: JSON.stringify(grid) }),
    );
    return exitCode === 0 && !limit ? asGrid(parseOr(stdout)) : undefined;
  });
}
