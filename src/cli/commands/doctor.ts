import type { Command } from 'commander';
import { UsageError } from '../../contract/failure.ts';
import { urlProblem } from '../../support/http/url.ts';
import { redact, rememberSecrets } from '../../support/secrets.ts';
import { type Diagnosis, isUsable } from '../doctor/finding.ts';
import { table } from '../format.ts';
import { addConfigCommand, type ConfigFlags, EXIT, graphFrom, namesConfig, print } from '../shared.ts';

async function diagnoseConfig(args: string[], flags: ConfigFlags, values = {}): Promise<Diagnosis[]> {
  const { diagnose } = await import('../doctor/diagnose.ts');
  return diagnose(await graphFrom(args, flags, values));
}

/** With no config, the policy that the flags, the overrides or env.yaml name. */
async function diagnosePolicy(args: string[], flags: ConfigFlags): Promise<Diagnosis[]> {
  const { resolveConfig } = await import('../../config/load.ts');
  const values = resolveConfig({ files: [], overrides: args });
  if (values.config_paths) return diagnoseConfig(args, flags);
  const text = (value: unknown): string | undefined => (value ? String(value) : undefined);
  const [model, apiKey] = [
    text(flags.model ?? values.policy_model_name),
    text(flags.modelApiKey ?? values.policy_api_key),
  ];
  if (model === 'embedded') {
    return diagnoseConfig(args, flags, { policy_model: { responses_api_models: { embedded_model: {} } } });
  }
  const urls = [flags.modelUrl ?? values.policy_base_url ?? []].flat().map(String);
  rememberSecrets({ api_key: apiKey, urls });
  if (urls.length === 0) throw new UsageError('there is nothing to look at; name a config, or pass --model-url URL');
  const problems = urls.flatMap((url) => urlProblem(url) ?? []);
  if (problems.length > 0) throw new UsageError(problems);
  const { diagnoseEndpoint } = await import('../doctor/endpoint.ts');
  return Promise.all(urls.map((url) => diagnoseEndpoint('policy_model', url, { model, apiKey })));
}

function describe({ server, target, checks }: Diagnosis): string {
  const rows = checks.flatMap(({ status, name, detail, fix }) => [
    [status, name, detail],
    ...(fix ? [['', '', `fix: ${fix}`]] : []),
  ]);
  return `${server}: ${target}\n${table(rows, '  ')}\n`;
}

async function doctor(args: string[], flags: ConfigFlags): Promise<void> {
  const found = await (namesConfig(args, flags) ? diagnoseConfig(args, flags) : diagnosePolicy(args, flags));
  // An endpoint may echo a key anywhere, even as a model's name.
  const clean: Diagnosis[] = JSON.parse(
    JSON.stringify(found, (_, value) => (typeof value === 'string' ? redact(value) : value)),
  );
  const broken = new Set(clean.filter((each) => !isUsable(each)).map(({ server }) => server));
  const servers = clean.map((each) => ({ ...each, usable: isUsable(each) }));
  const verdict = broken.size > 0 ? `Not usable: ${[...broken].join(', ')}.` : 'Usable.';
  print(flags, { ok: broken.size === 0, servers }, () => [...clean.map(describe), verdict].join('\n'));
  process.exitCode = broken.size > 0 ? EXIT.stopped : EXIT.ok;
}

export function register(program: Command): void {
  addConfigCommand(program, 'doctor', 'probe each endpoint and server, and say what it supports').action(doctor);
}
