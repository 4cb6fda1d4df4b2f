import { defineMathJudgeServer, lastBoxed } from 'ng-gym/toolkit';

export default defineMathJudgeServer({
  impl: 'math_with_autograder',
  description: 'Math, scored by the math grader and, where that finds no match, by a judge of the last box',
  labels: ['\\boxed{Correct}', '\\boxed{Incorrect}'],
  placeholder: 'predicted_answer',
  shown: (answer) => lastBoxed(answer) || answer,
});
