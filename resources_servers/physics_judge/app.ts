import { defineMathJudgeServer } from 'ng-gym/toolkit';

export default defineMathJudgeServer({
  impl: 'physics_judge',
  description: 'Physics, scored by the math grader and, where that finds no match, by a judge of the whole reply',
  labels: ['[Correct]', '[Incorrect]'],
  placeholder: 'generation',
  shown: (answer) => answer,
  subset: 'domain',
});
