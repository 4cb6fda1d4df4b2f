import { type Preset, switchedOn } from '../preset.ts';

export const opencode: Preset = {
  version: '1.19.5',
  registry: 'npm',
  package: (version) => `opencode-linux-${process.arch}@${version}`,
  toolPrefix: 'ng_',

  launch({ instruction, url, key, model, folder, home, mcpUrl }) {
    const options = { baseURL: `${url}/v1`, apiKey: key, timeout: false };
    const config = {
      share: 'disabled',
      autoupdate: false,
      snapshot: false,
      permission: 'allow',
      enabled_providers: ['ng'],
      provider: { ng: { npm: '@ai-sdk/openai-compatible', options, models: { [model]: {} } } },
      ...(mcpUrl && {
        mcp: { ng: { type: 'remote', url: mcpUrl, oauth: false, headers: { authorization: `Bearer ${key}` } } },
      }),
    };
    const off = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'].map(
      (what) => `OPENCODE_DISABLE_${what}`,
    );
    const folders = ['CONFIG', 'DATA', 'CACHE', 'STATE'].map((kind) => [
      `XDG_${kind}_HOME`,
      `${home}/${kind.toLowerCase()}`,
    ]);
    return {
      command: [`${folder}/bin/opencode`, 'run', '--model', `ng/${model}`],
      stdin: instruction,
      env: { ...switchedOn(...off), ...Object.fromEntries(folders), OPENCODE_CONFIG_CONTENT: JSON.stringify(config) },
    };
  },
};
