import { isFunctionCall } from 'ng-gym';
import type { Preset } from '../preset.ts';

/** Not by PYTHONPATH, which the task's own commands would inherit. */
const START = 'import sys; sys.path.insert(0, sys.argv.pop(1)); from minisweagent.run.mini import app; app()';

export const miniSweAgent: Preset = {
  version: '2.4.6',
  registry: 'pypi',
  package: (version) => `mini-swe-agent==${version}`,
  submits: ({ output }) =>
    output.some((item) => isFunctionCall(item) && item.arguments.includes('COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT')),

  launch: ({ instruction, url, model, folder, home }) => ({
    command: [
      ...['python3', '-I', '-c', START, folder, '--model', `openai/${model}`, `--task=${instruction}`],
      ...['--yolo', '--exit-immediately', '--cost-limit', '0', '--output', `${home}/trajectory.json`],
    ],
    env: {
      OPENAI_API_BASE: `${url}/v1`,
      MSWEA_GLOBAL_CONFIG_DIR: home,
      MSWEA_CONFIGURED: 'true',
      MSWEA_SILENT_STARTUP: '1',
      MSWEA_COST_TRACKING: 'ignore_errors',
      MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT: '1',
      LITELLM_LOCAL_MODEL_COST_MAP: 'True',
    },
  }),
};
