import { type Preset, switchedOn } from '../preset.ts';

export const pi: Preset = {
  // The last that runs on Node 20.
  version: '0.74.2',
  registry: 'npm',
  package: (version) => `@earendil-works/pi-coding-agent@${version}`,

  launch({ instruction, url, key, model, folder, home, node }) {
    const provider = { baseUrl: `${url}/v1`, api: 'openai-completions', apiKey: key, models: [{ id: model }] };
    return {
      command: [node, `${folder}/dist/cli.js`, '--print', '--no-session', '--provider', 'ng', '--model', model],
      stdin: instruction,
      env: { ...switchedOn('PI_OFFLINE', 'PI_SKIP_VERSION_CHECK'), PI_TELEMETRY: '0', PI_CODING_AGENT_DIR: home },
      files: { [`${home}/models.json`]: JSON.stringify({ providers: { ng: provider } }) },
    };
  },
};
