import { type Static, Type } from 'ng-gym';
import { WorkspaceConfig } from 'ng-gym/workspace';

export const Config = Type.Object({
  sandbox: WorkspaceConfig(),
  command_timeout_s: Type.Number({ exclusiveMinimum: 0, default: 60, description: 'The deadline of one bash call' }),
  max_output_bytes: Type.Integer({
    minimum: 2,
    maximum: 1 << 24,
    default: 16_384,
    description: 'What the policy sees of one call',
  }),
  grader_network: Type.Boolean({
    default: false,
    description: 'Give the grader the network that its task asks for, though sandbox.network is off',
  }),
  pass_env: Type.Array(Type.String(), { default: [], description: "Variables of the host that a task's env may name" }),
  max_workspaces: Type.Integer({ minimum: 1, default: 256, description: 'Open at once; further rollouts wait' }),
  allow_oracle: Type.Boolean({ default: false, description: "Let an agent run the task's own solution" }),
});
export type Config = Static<typeof Config>;
