import { BadRow, defineResourcesServer, Type } from 'ng-gym';
import { similarity, wordsOf } from 'ng-gym/toolkit';

const PREFIX_LENGTH = 10;

const normalised = (text: string): string => wordsOf(text.toLowerCase()).join(' ');

const RULES = {
  exact: (given: string, wanted: string): number => Number(given === wanted),
  seq_match: similarity,
  /** Long-context tasks ask for a key at the start, so that part counts once more. */
  weighted_seq_match(given: string, wanted: string): number {
    const prefix = [...wanted].slice(0, PREFIX_LENGTH);
    const opening = [...given].slice(0, prefix.length);
    return Math.min(1, 0.85 * similarity(given, wanted) + 0.15 * similarity(opening.join(''), prefix.join('')));
  },
};

export default defineResourcesServer({
  description: 'A reply that must equal the reference, or is paid by its likeness to it, but for case and spacing',
  config: Type.Object({ grading_rule: Type.Enum(['exact', 'seq_match', 'weighted_seq_match'], { default: 'exact' }) }),
  task: Type.Object({ expected_answer: Type.String() }),
  checkTask({ expected_answer }) {
    if (normalised(expected_answer) === '') throw new BadRow('expected_answer is empty; give the reference answer');
  },
  verify({ task, answer, config }) {
    const reward = RULES[config.grading_rule](normalised(answer), normalised(task.expected_answer));
    return { reward, equivalence_score: reward };
  },
  goldAnswer: (task) => task.expected_answer,
});
