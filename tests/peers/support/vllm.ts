import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { freeAddress } from '../../../src/support/http/listen.ts';
import { hubFile } from '../../../src/support/hub/download.ts';
import { pythonEnvironment } from '../../../src/support/python-environment.ts';
import { TOKENIZER } from './atropos.ts';
import { startProgram } from './program.ts';

export const CONTEXT = 2048;

/** vLLM's parsers look for these tokens, so they take the places of four that SmolLM2 has no use for here. */
const TAGS = {
  '<repo_name>': '<think>',
  '<reponame>': '</think>',
  '<file_sep>': '<tool_call>',
  '<filename>': '</tool_call>',
};

const TEMPLATE = `{% if tools %}<|im_start|>system
{{ tools | tojson }}<|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{% if message.reasoning %}<think>{{ message.reasoning }}</think>{% endif %}{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}`;

/** SmolLM2's files but its weights, with a template that has thinking and tools. */
async function writeModel(folder) {
  const read = async (file) => readFileSync(await hubFile({ repo: TOKENIZER, file, kind: 'model' }), 'utf8');
  const retagged = Object.entries(TAGS).reduce((text, tag) => text.replaceAll(...tag), await read('tokenizer.json'));
  const tokenizer = JSON.parse(retagged);
  for (const token of tokenizer.added_tokens) token.special &&= !Object.values(TAGS).includes(token.content);
  const settings = { tokenizer_class: 'PreTrainedTokenizerFast', eos_token: '<|im_end|>', chat_template: TEMPLATE };
  writeFileSync(join(folder, 'tokenizer.json'), JSON.stringify(tokenizer));
  writeFileSync(join(folder, 'tokenizer_config.json'), JSON.stringify(settings));
  writeFileSync(join(folder, 'config.json'), await read('config.json'));
}

/** `vllm serve` from PyPI on loopback, with `scripted_executor.py` in the place of the model `small`. */
export async function startVllm(variables = {}) {
  const python = await pythonEnvironment({ name: 'vllm', python: '3.13', requirements: ['vllm==0.36.0'] });
  const [home, free] = [mkdtempSync(join(tmpdir(), 'ng-vllm-')), await freeAddress()];
  const log = join(home, 'calls.jsonl');
  await writeModel(home);
  writeFileSync(log, '');
  mkdirSync(join(home, 'scripted-1.dist-info'));
  writeFileSync(join(home, 'scripted-1.dist-info/METADATA'), 'Name: scripted\n');
  const entry = '[vllm.platform_plugins]\nscripted = scripted_platform:register\n';
  writeFileSync(join(home, 'scripted-1.dist-info/entry_points.txt'), entry);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    PYTHONPATH: `${home}:${import.meta.dirname}`,
    SCRIPTED_LOG: log,
    // Without these it reports its use, asks the hub, and looks for its address by a route to the outside.
    VLLM_NO_USAGE_STATS: '1',
    HF_HUB_OFFLINE: '1',
    VLLM_HOST_IP: '127.0.0.1',
    ...variables,
  };
  const flags = [
    `--served-model-name small --host 127.0.0.1 --port ${free.port} --max-model-len ${CONTEXT} --enforce-eager`,
    '--distributed-executor-backend scripted_executor.ScriptedExecutor',
    '--enable-auto-tool-choice --tool-call-parser hermes --reasoning-parser qwen3',
  ].flatMap((line) => line.split(' '));
  const stop = await startProgram(join(dirname(python), 'vllm'), ['serve', home, ...flags], `${free.url}/health`, {
    env,
  });
  return {
    url: `${free.url}/v1`,
    /** What the engine was given and what it sampled, since the last time that this was called. */
    takeCalls() {
      const calls = readFileSync(log, 'utf8').split('\n').filter(Boolean);
      writeFileSync(log, '');
      return calls.map((line) => JSON.parse(line));
    },
    stop: () => stop().then(() => rmSync(home, { recursive: true })),
  };
}
