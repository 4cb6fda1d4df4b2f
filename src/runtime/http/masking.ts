import { Failure } from '../../contract/failure.ts';
import { maskedRow } from '../../contract/rollout.ts';
import type { Fields, ModelResponse } from '../../contract/wire.ts';
import { redact } from '../../support/secrets.ts';

/** A failure on one of NeMo Gym's routes: HTTP 200, masked, so that a trainer leaves it out and goes on. */
export function masked(row: Fields, error: unknown, response?: ModelResponse | null): Fields {
  const failure = Failure.from(error, 'verifier_error');
  return maskedRow(
    row,
    failure.with({ message: redact(failure.message), response: failure.response ?? response ?? undefined }),
  );
}
