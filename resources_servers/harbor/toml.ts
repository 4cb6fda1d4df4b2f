/** What ng reads of a `task.toml`. */
import { BadRow, type Static, Type } from 'ng-gym';
import { checkSchema, formatProblems, readText } from 'ng-gym/toolkit';
import { parse, TomlError } from 'smol-toml';

const { Optional } = Type;
const Seconds = Optional(Type.Number({ exclusiveMinimum: 0 }));
const Variables = Optional(Type.Record(Type.String(), Type.String()));
const NetworkMode = Optional(Type.Enum(['public', 'no-network', 'allowlist']));
const PHASE = {
  timeout_sec: Seconds,
  user: Optional(Type.Union([Type.String(), Type.Integer()])),
  network_mode: NetworkMode,
};

const Environment = Type.Object({
  docker_image: Optional(Type.String()),
  build_timeout_sec: Seconds,
  os: Optional(Type.String()),
  memory_mb: Optional(Type.Integer({ minimum: 1 })),
  /** The older key, such as `2G`. */
  memory: Optional(Type.String({ pattern: '^[\\d.]+ ?[GgMm]' })),
  gpus: Optional(Type.Integer()),
  workdir: Optional(Type.String({ pattern: '^/' })),
  env: Variables,
  network_mode: NetworkMode,
  allow_internet: Optional(Type.Boolean()),
  mcp_servers: Optional(Type.Array(Type.Unknown())),
  healthcheck: Optional(
    Type.Object({
      command: Type.String(),
      interval_sec: Optional(Type.Number()),
      timeout_sec: Seconds,
      start_period_sec: Optional(Type.Number()),
      retries: Optional(Type.Integer()),
    }),
  ),
});
export type Environment = Static<typeof Environment>;

const TaskFile = Type.Object({
  metadata: Optional(Type.Record(Type.String(), Type.Unknown())),
  environment: Optional(Environment),
  agent: Optional(Type.Object(PHASE)),
  verifier: Optional(
    Type.Object({
      ...PHASE,
      env: Variables,
      environment_mode: Optional(Type.Enum(['shared', 'separate'])),
      environment: Optional(Environment),
      collect: Optional(Type.Array(Type.Object({ command: Type.String(), timeout_sec: Seconds }))),
    }),
  ),
  solution: Optional(Type.Object({ env: Variables })),
  artifacts: Optional(Type.Array(Type.Union([Type.String(), Type.Object({ source: Type.String() })]))),
  steps: Optional(Type.Array(Type.Unknown())),
});
export type TaskFile = Static<typeof TaskFile>;

/** Throws `BadRow`. */
export function readTaskFile(path: string): TaskFile {
  let table: unknown;
  try {
    table = parse(readText(path));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new BadRow(`${path}:${error.line}: ${error.message.split('\n')[0]}; mend that line`);
  }
  const problems = checkSchema(TaskFile, table);
  if (problems.length > 0) throw new BadRow(`${path}: ${formatProblems(problems)}`);
  return table as TaskFile;
}
