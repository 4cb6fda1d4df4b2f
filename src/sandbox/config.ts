import { type Static, type TSchemaOptions, Type } from 'typebox';
import { Nullable } from '../contract/refs.ts';

export const PROVIDERS = ['bubblewrap', 'docker', 'podman', 'remote', 'none'] as const;
export type Provider = (typeof PROVIDERS)[number];

const whole = (value: number, maximum: number, description: string): Type.TInteger =>
  Type.Integer({ minimum: 1, maximum, default: value, description });
const words = (description: string): Type.TArray<Type.TString> =>
  Type.Array(Type.String(), { minItems: 1, description });

const Language = Type.Object({
  file: Type.String({ description: 'The name that the code is saved under' }),
  compile: Nullable(words('Run once for a submission. The files that it makes are kept for each test')),
  run: words('Run for each test'),
  aliases: Nullable(Type.Array(Type.String(), { description: 'Its other names, in rows and on code fences' })),
  stack_mb: Nullable(Type.Integer({ minimum: 1 })),
});
export type Language = Static<typeof Language>;

const KEYS = {
  provider: Type.Enum(PROVIDERS, { default: process.platform === 'linux' ? 'bubblewrap' : 'docker' }),
  image: Nullable(Type.String({ description: 'For docker and podman. It must have python3' })),
  url: Nullable(Type.String({ description: 'For remote: where a code_runner is served' })),
  auth_token: Nullable(Type.String({ description: "For remote: that server's token" })),
  network: Type.Boolean({ default: false, description: "Let programs use the host's network" }),
  cpu_time_s: Type.Number({ exclusiveMinimum: 0, default: 10, description: 'CPU time of one test or command' }),
  memory_mb: whole(2048, 1 << 20, "Of all a sandbox's processes"),
  max_processes: whole(64, 1 << 16, 'Processes and threads'),
  disk_mb: whole(256, 1 << 20, "Of all a sandbox's files"),
  output_mb: whole(16, 256, 'Standard output of one test or command'),
  cores: Nullable(Type.Integer({ minimum: 1, description: "Programs at once; the default is the machine's cores" })),
  mounts: Type.Array(Type.String(), { default: [], description: 'Further folders of the host, read-only' }),
  python_packages: Nullable(Type.Array(Type.String(), { description: 'In place of numpy, scipy and pandas' })),
  languages: Type.Record(Type.String(), Language, { default: {} }),
};
export type SandboxSettings = Static<Type.TObject<typeof KEYS>>;

/** For a compiler, and for a checker, which holds a result beside the expected one. */
export const mostMemoryMb = ({ memory_mb }: SandboxSettings): number => Math.max(4096, 2 * memory_mb);

/** The keys that say where code runs, and change no reward. */
export const PLACE_KEYS: readonly string[] = ['provider', 'url', 'cores'];

/**
 * The schema of a server's key `sandbox`. The top-level key of that name lies beneath it.
 * @example config: Type.Object({ sandbox: SandboxConfig() })
 */
export const SandboxConfig = (options?: TSchemaOptions): Type.TObject<typeof KEYS> =>
  Type.Object(KEYS, { default: {}, description: 'Where code runs, and its limits', sandbox: true, ...options });

/** As `SandboxConfig`, with the room that a shell, its services and a harness need. */
export const WorkspaceConfig = (): Type.TObject<typeof KEYS> =>
  Type.Object(
    {
      ...KEYS,
      max_processes: whole(1024, 1 << 16, 'Processes and threads'),
      disk_mb: whole(1024, 1 << 20, "Of all a workspace's files"),
    },
    { default: {}, description: 'Where workspaces run, and their limits', sandbox: true },
  );

/** Whether a server's config schema has that key. */
export const takesSandbox = (schema: object | undefined): boolean =>
  (schema as { properties?: { sandbox?: { sandbox?: boolean } } } | undefined)?.properties?.sandbox?.sandbox === true;
