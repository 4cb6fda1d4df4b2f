import { type Preset, switchedOn } from '../preset.ts';

export const claudeCode: Preset = {
  version: '2.1.358',
  registry: 'npm',
  package: (version) => `@anthropic-ai/claude-code-linux-${process.arch}@${version}`,
  toolPrefix: 'mcp__ng__',

  launch({ instruction, key, model, folder, home, mcpUrl }) {
    const mcpServers = mcpUrl ? { ng: { type: 'http', url: mcpUrl, headers: { authorization: `Bearer ${key}` } } } : {};
    const mcp = ['--strict-mcp-config', '--mcp-config', JSON.stringify({ mcpServers })];
    return {
      command: [`${folder}/claude`, '--print', '--bare', '--model', model, '--dangerously-skip-permissions', ...mcp],
      stdin: instruction,
      env: {
        ...switchedOn(
          'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
          'DISABLE_TELEMETRY',
          'DISABLE_ERROR_REPORTING',
          'DISABLE_AUTOUPDATER',
        ),
        // Or else it will not work as root.
        IS_SANDBOX: '1',
        CLAUDE_CONFIG_DIR: home,
        CLAUDE_CODE_MAX_RETRIES: '0',
        CLAUDE_CODE_ATTRIBUTION_HEADER: '0',
        API_TIMEOUT_MS: '21600000',
      },
    };
  },
};
