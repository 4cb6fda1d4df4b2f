import { Nullable, type Static, Type } from 'ng-gym';

export const Config = Type.Object({
  verifier_type: Nullable(
    Type.Enum(['math', 'english_multichoice', 'multilingual_multichoice'], { description: 'By default math' }),
  ),
  num_workers: Nullable(
    Type.Integer({ minimum: 0, maximum: 1024, description: "Threads that grade; 0 or none for the server's own" }),
  ),
  stop_strings: Nullable(Type.Array(Type.String(), { description: 'Given to the trainer as next_stop_strings' })),
  require_evaluated: Type.Boolean({ default: false, description: 'An answer with arithmetic left undone scores 0' }),
  decimal_mark: Nullable(
    Type.Enum(['point', 'comma'], {
      description: 'How the golds write numbers: with comma, 2,5 is 2.5 and 1.200 is 1200',
    }),
  ),
  require_boxed: Type.Boolean({ default: false, description: 'Only the last box is read' }),
});
export type Config = Static<typeof Config>;

/** Whether the gold is an option letter. */
export const isChoice = ({ verifier_type }: Pick<Config, 'verifier_type'>): boolean =>
  (verifier_type ?? 'math') !== 'math';
