/** Graders for math and multiple-choice answers, published as `ng-gym/math`. */
export { type ChoiceOptions, checkChoiceGold, gradeChoice, leadingChoices, withoutMarkup } from './choice.ts';
export { demandGold, type GoldContext } from './demand.ts';
export { bareGold, type GoldOptions } from './gold.ts';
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
