import { AnyObject, BadRow, defineResourcesServer, isObject, Nullable, type Static, Type } from 'ng-gym';
import { conflictIn } from './conflicts.ts';
import { type Instruction, instructionOf } from './instructions.ts';

const Metadata = Type.Object({
  instruction_id_list: Type.Array(Type.String(), { minItems: 1 }),
  kwargs: Type.Array(Type.Union([AnyObject(), Type.Null()])),
  prompt: Nullable(Type.String()),
  grading_mode: Nullable(Type.Enum(['binary', 'fraction'])),
});

function instructionsOf({ instruction_id_list: ids, kwargs }: Static<typeof Metadata>): Instruction[] {
  if (ids.length !== kwargs.length) {
    throw new BadRow(
      `instruction_id_list has ${ids.length} items and kwargs ${kwargs.length}; give {} for a check without any`,
    );
  }
  return ids.map((id, place) => instructionOf(id, kwargs[place], place));
}

export default defineResourcesServer({
  description: "Instructions that a program can check: IFEval's 25, and 29 more",
  // The fields are declared at the top level too, so that a table's cells are read as lists.
  task: Type.Object({
    verifier_metadata: Metadata,
    instruction_id_list: Nullable(Type.Array(Type.String())),
    kwargs: Nullable(Type.Array(Type.Unknown())),
  }),

  prepare(row) {
    const outer = Object.keys(Metadata.properties).flatMap((key) => (row[key] === undefined ? [] : [[key, row[key]]]));
    const inner = isObject(row.verifier_metadata) && row.verifier_metadata;
    return { ...row, verifier_metadata: { ...Object.fromEntries(outer), ...inner } };
  },

  checkTask({ verifier_metadata }) {
    const { instruction_id_list: ids, kwargs } = verifier_metadata;
    const conflict = conflictIn(
      instructionsOf(verifier_metadata).map((follows, at) => ({
        id: ids[at] as string,
        kwargs: kwargs[at] ?? {},
        follows,
      })),
    );
    if (conflict) throw new BadRow(`no reply can follow every instruction: ${conflict}; change or remove one`);
  },

  async verify({ task: { verifier_metadata }, answer }) {
    // Saying nothing would satisfy every instruction that only forbids.
    const followed = await Promise.all(
      instructionsOf(verifier_metadata).map((follows) => answer !== '' && follows(answer)),
    );
    const all = followed.every(Boolean);
    const share = followed.filter(Boolean).length / followed.length;
    return {
      reward: verifier_metadata.grading_mode === 'fraction' ? share : Number(all),
      follow_all_instructions: all,
      follow_instruction_list: followed,
    };
  },
});
