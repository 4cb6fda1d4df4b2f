/** Graders for math and multiple-choice answers, published as `ng-gym/math`. */
export { type ChoiceOptions, checkChoiceGold, gradeChoice } from './choice.ts';
export {
  checkGold,
  equivalent,
  extractAnswer,
  goldWarning,
  gradeMath,
  type MathOptions,
  REPEATS_QUESTION,
} from './grade.ts';
export { UnreadableGoldError, type Verdict } from './verdict.ts';
