import { stringify } from 'smol-toml';
import type { Preset } from '../preset.ts';

const TARGET = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-unknown-linux-musl`;

export const codex: Preset = {
  version: '0.177.3',
  registry: 'npm',
  package: (version) => `@openai/codex@${version}-linux-${process.arch}`,
  toolPrefix: 'mcp__ng__',

  launch({ instruction, url, model, folder, home, mcpUrl }) {
    const provider = { name: 'ng', base_url: `${url}/v1`, env_key: 'OPENAI_API_KEY', wire_api: 'responses' };
    const config = {
      model,
      model_provider: 'ng',
      check_for_update_on_startup: false,
      web_search: 'disabled',
      analytics: { enabled: false },
      feedback: { enabled: false },
      features: { apps: false, plugins: false, multi_agent: false },
      model_providers: {
        ng: { ...provider, request_max_retries: 0, stream_max_retries: 0, stream_idle_timeout_ms: 21_600_000 },
      },
      ...(mcpUrl && {
        mcp_servers: {
          ng: {
            url: mcpUrl,
            bearer_token_env_var: 'OPENAI_API_KEY',
            required: true,
            default_tools_approval_mode: 'approve',
          },
        },
      }),
    };
    // The workspace is its sandbox.
    const flags = ['--ephemeral', '--skip-git-repo-check', '--sandbox', 'danger-full-access'];
    return {
      command: [`${folder}/vendor/${TARGET}/bin/codex`, 'exec', ...flags, '-'],
      stdin: instruction,
      env: { CODEX_HOME: home },
      files: { [`${home}/config.toml`]: stringify(config) },
    };
  },
};
