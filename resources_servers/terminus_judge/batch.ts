/** One turn of the Terminus harness: a batch of keystrokes, as JSON. */
import { Type } from 'ng-gym';
import { checkSchema, formatProblems } from 'ng-gym/toolkit';

const closed = (properties: Type.TProperties): Type.TObject => Type.Object(properties, { additionalProperties: false });

export const HARNESSES = {
  terminus_1: closed({
    state_analysis: Type.String(),
    explanation: Type.String(),
    commands: Type.Array(
      closed({ keystrokes: Type.String(), is_blocking: Type.Boolean(), timeout_sec: Type.Number() }),
    ),
    is_task_complete: Type.Boolean(),
  }),
  terminus_2: closed({
    analysis: Type.String(),
    plan: Type.String(),
    commands: Type.Array(closed({ keystrokes: Type.String(), duration: Type.Optional(Type.Number()) })),
    task_complete: Type.Optional(Type.Boolean()),
  }),
};

export interface Batch {
  readonly commands: readonly { readonly keystrokes: string }[];
  readonly is_task_complete?: boolean;
  readonly task_complete?: boolean;
}

/** Why a value is no batch for this harness. Empty if it is one. */
export const misfitOf = (value: unknown, harness: keyof typeof HARNESSES): string =>
  formatProblems(checkSchema(HARNESSES[harness], value));

export const isComplete = (batch: Batch): boolean => Boolean(batch.task_complete ?? batch.is_task_complete);

export const keystrokesOf = ({ commands }: Batch): string => commands.map(({ keystrokes }) => keystrokes).join('');
