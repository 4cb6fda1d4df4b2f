import type { ModelResponse } from './wire.ts';

/** Why a rollout has no score. NeMo Gym's name is used wherever it has one; a server may add its own. */
export type FailureKind =
  | 'bad_row'
  | 'judge_failed'
  | 'verifier_error'
  | 'tool_failed'
  | 'sandbox_failed'
  | 'agent_run_error'
  | 'agent_timeout'
  | 'empty_trajectory'
  | 'session_lost'
  | 'overloaded'
  | 'cancelled'
  | 'context_overflow'
  | 'content_filter'
  | 'provider_refused'
  | 'provider_unavailable'
  | 'provider_quota_exhausted'
  | 'transport_unreachable'
  | 'transport_timeout'
  | (string & {});

export interface FailureDetails {
  /** No later rollout can succeed either (a refused key, a spent quota), so a run stops. */
  readonly fatal?: boolean;
  /** The HTTP status that an endpoint gave. */
  readonly status?: number;
  /** The policy's finished answer, when only its scoring failed. A resumed run scores it without asking again. */
  readonly response?: ModelResponse;
  readonly cause?: unknown;
}

/**
 * Something other than the policy went wrong, so the rollout has no score. Any other exception becomes one.
 * @example throw new Failure('verifier_error', 'the sandbox did not start');
 */
export class Failure extends Error {
  override readonly name: string = 'Failure';
  readonly kind: FailureKind;
  readonly fatal: boolean;
  readonly status: number | undefined;
  readonly response: ModelResponse | undefined;

  constructor(kind: FailureKind, message: string, details: FailureDetails = {}) {
    super(message, { cause: details.cause });
    this.kind = kind;
    this.fatal = details.fatal ?? false;
    this.status = details.status;
    this.response = details.response;
  }

  /** The failure itself, or any other exception as a failure of the given kind. */
  static from(error: unknown, kind: FailureKind): Failure {
    return error instanceof Failure ? error : new Failure(kind, messageOf(error), { cause: error });
  }

  /** A copy with some details changed. */
  with(changes: FailureDetails & { readonly kind?: FailureKind; readonly message?: string }): Failure {
    const { fatal, status, response, cause } = this;
    const details = { fatal, status, response, cause, ...changes };
    return new Failure(changes.kind ?? this.kind, changes.message ?? this.message, details);
  }
}

/**
 * A row that cannot be scored, whatever the policy answers. Say what is wrong and how to mend it.
 * @example throw new BadRow('rubric is empty; give it at least one {question, pass_criteria}');
 */
export class BadRow extends Failure {
  constructor(message: string) {
    super('bad_row', message);
  }
}

/**
 * A tool refuses a call through the policy's own fault. The model is told, and the rollout goes on.
 * @example throw new ToolError('no such file');
 */
export class ToolError extends Error {
  override readonly name: string = 'ToolError';
}

/** Bad usage, config or data, found before anything ran. Each problem names its place and its fix. Exit code 2. */
export class UsageError extends Error {
  override readonly name: string = 'UsageError';
  readonly problems: readonly string[];

  constructor(problems: string | readonly string[]) {
    const list = typeof problems === 'string' ? [problems] : problems;
    super(list.join('\n'));
    this.problems = list;
  }
}

const OUT_OF_FILES = ' (this process has too many open files; raise ulimit -n, or lower --concurrency)';

/** An exception's message with its cause, which is where Node keeps the reason for a network error. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { code } = error as NodeJS.ErrnoException;
  const own = `${error.message || code || error.name}${code === 'EMFILE' ? OUT_OF_FILES : ''}`;
  const cause = error.cause instanceof Error && !(error instanceof Failure) ? messageOf(error.cause) : '';
  return own.includes(cause) ? own : `${own}: ${cause}`;
}
