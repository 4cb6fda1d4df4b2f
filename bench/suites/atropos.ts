import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Mock, startMock } from '../../src/models/mock/server.ts';
import { hubFile } from '../../src/support/hub/download.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { pythonEnvironment } from '../../src/support/python-environment.ts';
import { writeTasks } from '../jobs.ts';
import { generateCases, type MathCase } from '../math-cases.ts';
import { measure, NG, ngUnder } from '../measure.ts';
import { profileOf } from '../profile.ts';
import { atLeast, figure, type Suite } from '../suite.ts';

const TOKENIZER = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const GROUP_SIZE = 8;
const [FEW, MANY] = [100, 600];

/** A Chat endpoint that honours `n`. No two replies are alike, and each ends in its problem's answer. */
function startEndpoint(cases: readonly MathCase[]): Promise<Mock> {
  let made = 0;
  const step = (): string => `Step ${++made}: we collect the terms on one side, and simplify what is left.\n`;
  return startMock({
    api: 'chat',
    reply({ text, body }) {
      const { response = '' } = cases[Number(/Problem (\d+)/.exec(text)?.[1])] ?? {};
      const choices = Array.from({ length: Number(body.n ?? 1) }, (_, index) => {
        const content = Array.from({ length: 6 }, step).join('') + response;
        return { index, finish_reason: 'stop', message: { role: 'assistant', content } };
      });
      const usage = { prompt_tokens: 50, completion_tokens: 170, total_tokens: 220 };
      return { body: { id: 'c', object: 'chat.completion', created: 1, model: 'stand-in', choices, usage } };
    },
  });
}

async function tokenizerFolder(): Promise<string> {
  await hubFile({ repo: TOKENIZER, file: 'tokenizer_config.json', kind: 'model' });
  return dirname(await hubFile({ repo: TOKENIZER, file: 'tokenizer.json', kind: 'model' }));
}

const suite: Suite = {
  title: 'Atropos: process on math',
  method: `ng atropos process beside the same job as an Atropos 0.4.0 environment with math-verify (bench/atropos_math.py). Both take the same flags, generated problems, Chat endpoint and tokenizer (${TOKENIZER}), and write groups of ${GROUP_SIZE} replies of about 600 characters. Atropos asks for a group in one request, and ng in ${GROUP_SIZE}. Each runs once for ${FEW} groups and once for ${MANY}. CPU per group is the difference in the CPU time of the whole process tree, over the ${MANY - FEW} further groups, so start-up is left out; the whole of the longer run is shown too. The endpoint's CPU is not counted.`,

  async run({ scratch }) {
    const python = await pythonEnvironment({ name: 'atropos', python: '3.13', requirements: ['atroposlib==0.4.0'] });
    const [tokenizer, cases, tasks] = [await tokenizerFolder(), generateCases(MANY), join(scratch, 'tasks.jsonl')];
    const rows = cases.map(({ ground_truth }, index) => {
      const input = [{ role: 'user', content: `Problem ${index}. Find the value, and put it in \\boxed{}.` }];
      return { responses_create_params: { input }, expected_answer: ground_truth };
    });
    writeTasks(tasks, rows);
    const endpoint = await startEndpoint(cases);

    const cpuOf = async (side: string, command: readonly string[], groups: number): Promise<number> => {
      const output = join(scratch, `${side}-${groups}.jsonl`);
      const flags = Object.entries({
        'env.group_size': GROUP_SIZE,
        'env.total_steps': groups,
        'env.tokenizer_name': tokenizer,
        'env.data_path_to_save_groups': output,
        'env.ensure_scores_are_not_same': false,
        'env.include_messages': true,
        'env.use_wandb': false,
        'openai.base_url': endpoint.url,
        'openai.model_name': 'stand-in',
        'openai.api_key': 'none',
        slurm: false,
      }).flatMap(([name, value]) => [`--${name}`, String(value)]);
      const env = { ...process.env, MATH_TASKS: tasks, HF_HUB_OFFLINE: '1', WANDB_MODE: 'disabled' };
      const { cpuMs } = await measure([...command, ...flags], { cwd: scratch, env });
      const scores = readFileSync(output, 'utf8')
        .trim()
        .split('\n')
        .flatMap((line) => JSON.parse(line).scores);
      if (scores.length !== groups * GROUP_SIZE || new Set(scores).size !== 2) {
        throw new Error(`${side} did not write ${groups} whole groups with both right and wrong answers`);
      }
      return cpuMs;
    };
    const costOf = async (side: string, command: readonly string[]): Promise<{ group: number; whole: number }> => {
      const [few, whole] = [await cpuOf(side, command, FEW), await cpuOf(side, command, MANY)];
      return { group: (whole - few) / (MANY - FEW), whole };
    };
    try {
      const job = ['atropos', 'process', 'configs/math.yaml', '--input', tasks];
      const ours = await costOf('ng', [...NG, ...job]);
      const shares = await profileOf((nodeFlags) => cpuOf('profiled', [...ngUnder(nodeFlags), ...job], MANY), scratch);
      const theirs = await costOf('atropos', [python, join(PACKAGE_ROOT, 'bench', 'atropos_math.py'), 'process']);
      return [
        figure('ng: CPU per group', ours.group, ' ms'),
        figure('Atropos: CPU per group', theirs.group, ' ms'),
        atLeast('less CPU per group', theirs.group / ours.group, '×', 5),
        ...shares,
        figure(`ng: CPU for ${MANY} groups, with start-up`, ours.whole / 1000, ' s'),
        figure(`Atropos: CPU for ${MANY} groups, with start-up`, theirs.whole / 1000, ' s'),
      ];
    } finally {
      await endpoint.close();
    }
  },
};
export default suite;
