import { type ConfigProblem, Nullable, ResourcesRef, Seat, type SeatConfig, type Static, Type } from 'ng-gym';
import { WorkspaceConfig } from 'ng-gym/workspace';
import { claudeCode } from './presets/claude-code.ts';
import { codex } from './presets/codex.ts';
import { miniSweAgent } from './presets/mini-swe-agent.ts';
import { opencode } from './presets/opencode.ts';
import { pi } from './presets/pi.ts';

export const PRESETS = { 'mini-swe-agent': miniSweAgent, codex, 'claude-code': claudeCode, opencode, pi };

const OWN_KEYS = {
  resources_server: ResourcesRef(),
  harness: Nullable(Type.Enum(Object.keys(PRESETS) as (keyof typeof PRESETS)[])),
  harness_version: Nullable(Type.String({ pattern: '^\\d[\\w.+-]*$', description: 'In place of the pinned one' })),
  command: Nullable(
    Type.Array(Type.String(), { minItems: 1, description: 'A program of the workspace, and its arguments' }),
  ),
  args: Type.Array(Type.String(), { default: [], description: "Further arguments for a harness's program" }),
  env: Type.Record(Type.String(), Type.String(), {
    default: {},
    description: 'Further variables. The policy can read them',
  }),
  model_name: Type.String({ default: 'policy', description: 'What the harness is told that the model is called' }),
  time_limit_s: Nullable(
    Type.Number({ exclusiveMinimum: 0, description: "The harness's own time, in place of the task's" }),
  ),
  train_side_traces: Type.Boolean({ default: true, description: 'Train on titles, summaries and subagents too' }),
  sandbox: WorkspaceConfig(),
};
export type Config = Static<Type.TObject<typeof OWN_KEYS>> & SeatConfig;
export const Config = Type.Unsafe<Config>(
  Type.Object({ ...(Seat() as unknown as Type.TObject).properties, ...OWN_KEYS }),
);

export function checkConfig({ config }: { config: Config }): ConfigProblem[] {
  if (Boolean(config.harness) !== Boolean(config.command)) return [];
  const names = Object.keys(PRESETS).join(', ');
  const message = config.harness
    ? 'cannot go with command; keep one of them'
    : `is missing; name one of ${names}, or give a command`;
  return [{ key: 'harness', message }];
}
