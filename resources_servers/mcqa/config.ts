import { Nullable, type Static, Type } from 'ng-gym';
import { MODES } from './extract.ts';
import { READINGS } from './gold.ts';

export const Config = Type.Object({
  grading_mode: Nullable(Type.Enum(MODES, { description: "Overrides each row's" })),
  gold_is: Nullable(Type.Enum(READINGS, { description: 'How a gold names its option, where the file leaves a doubt' })),
  shuffle_seed: Type.Integer({ default: 0, description: 'Orders the options of a row that lists the right one apart' }),
});
export type Config = Static<typeof Config>;
