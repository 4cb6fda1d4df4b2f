/** `ng-gym/code`: tests of a policy's code, as the built-in code environments run them. */
export { type Files, fileOf, isTimeout, LIMIT_MESSAGES } from '../../sandbox/box.ts';
export { build, languageNames, languageOf, PYTHON, PYTHON_NAMES } from '../../sandbox/languages.ts';
export { type CellResult, Notebook } from '../../sandbox/notebook.ts';
export { BoxCall, BoxLender } from '../../sandbox/remote.ts';
export { filesIn } from '../../sandbox/sandbox.ts';
export * from './evalplus.ts';
export { codeIn, outputText } from './fences.ts';
export { completing, type Parts, promptReadings, runFunctionTests, type Suite } from './function-tests.ts';
export { difference } from './output.ts';
export { References } from './references.ts';
export * from './report.ts';
export { runStdinTests, type StdinTest } from './stdin-tests.ts';
