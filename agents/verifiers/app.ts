import { createReadStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import {
  defineAgent,
  Failure,
  type Fields,
  inputItems,
  messageOf,
  parseJson,
  type Row,
  type StaticContext,
  UsageError,
  withRequest,
} from 'ng-gym';
import { loadSidecarTools, type Thread } from 'ng-gym/toolkit';
import { Config } from './config.ts';
import { ask, parkHost, stopHost, takeHost } from './host.ts';
import { type Score, verdictOf } from './score.ts';
import { sourceOf } from './source.ts';

const EXAMPLE_TASKS = 5;
const OURS = /^(?:responses_create_params|agent_ref|vf_source|_ng_.*)$/;

/** The request that a task begins with, for viewers and reports. The environment builds the real one. */
function requestOf({ prompt, system_prompt }: Fields): unknown {
  try {
    return withRequest({ prompt, system_prompt }).responses_create_params ?? { input: [] };
  } catch {
    return { input: [] };
  }
}

async function* tasksOf(context: StaticContext<Config>, split: string, limit?: number | null): AsyncIterable<Fields> {
  const host = await takeHost(context);
  const folder = mkdtempSync(join(tmpdir(), 'ng-tasks-'));
  try {
    const path = join(folder, 'tasks.jsonl');
    const { refusal } = await ask(host.sidecar, 'tasks', { split, limit: limit ?? null, path });
    if (refusal) throw new UsageError(`cannot list the tasks of "${context.config.vf_env_name}": ${refusal}`);
    for await (const line of createInterface({ input: createReadStream(path), crlfDelay: Number.POSITIVE_INFINITY })) {
      const row = parseJson(line) as Fields;
      yield { ...row, responses_create_params: requestOf(row) };
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
    parkHost(context, host);
  }
}

/** A task as the sidecar takes it: the environment's own fields, and where in its data they came from. */
function sidecarTask(task: Row): Fields {
  const [, split, index] = /^(train|eval):(\d+)$/.exec(String(task.vf_source)) ?? [];
  const row = Object.fromEntries(Object.entries(task).filter(([key]) => !OURS.test(key)));
  return { row, source: split && { split, index: Number(index) } };
}

const belongsTo = ({ session, replies }: Thread, score: Score): boolean =>
  score.replies ? replies.some((id) => score.replies?.includes(id)) : session === score.session;

export default defineAgent({
  description: 'Runs a Verifiers environment in a Python sidecar',
  config: Config,
  seats: ({ model_server }) => ({ policy: { model_server, trainable: true } }),

  checkConfig(context) {
    if (context.config.python && context.config.install) {
      return [{ key: 'install', message: 'ng installs nothing into your own interpreter; remove install or python' }];
    }
    try {
      sourceOf(context);
      return [];
    } catch (error) {
      return [{ key: 'vf_env_name', message: messageOf(error) }];
    }
  },

  generate: {
    train: (config, context) => tasksOf(context, 'train', config.max_tasks),
    eval: (config, context) => tasksOf(context, 'eval', config.max_tasks),
    validation: (config, context) => tasksOf(context, 'eval', config.max_tasks),
    example: (_config, context) => tasksOf(context, 'eval', EXAMPLE_TASKS),
  },

  async setup(context) {
    const { config, link, name } = context;
    const [host, tools] = [await takeHost(context), await loadSidecarTools()];
    const state = { host, tools, unserved: undefined as Failure | undefined };
    host.judge.answer = async (chat, _session, call) => {
      if (config.judge_model_server) {
        return tools.completionOf(await link(config.judge_model_server).respond(tools.paramsOf(chat), call));
      }
      const fix = `give ${name} a judge_model_server, or set allow_hosted: true`;
      const message = `the environment wants the hosted model ${chat.model}; ${fix}`;
      state.unserved = new Failure('judge_failed', message, { fatal: true, status: 400 });
      throw state.unserved;
    };
    return state;
  },

  teardown: ({ host }) => stopHost(host),

  async run({ task, seats, config, state, call, log }) {
    const { host, tools } = state;
    const params = task.responses_create_params;
    // The environment owns the prompt and the tools. The row's other settings, such as temperature, win over its own.
    const { input, instructions, tools: offered, tool_choice, parallel_tool_calls, ...sampling } = params;
    const loop = new tools.OutsideLoop(seats.policy, sampling);
    const route = host.relay.open((chat, session) => loop.answer(chat, session));
    const messages = tools.toMessages(inputItems(params), instructions, { thinking: [] });
    const request = { ...sidecarTask(task), messages, base_url: route.url, model: config.model_server.name };
    const reply = (await host.sidecar.post('rollout', request, call).finally(route.close)) as Fields;

    // An environment may catch its judge's error and score on, so the refusal is remembered here.
    if (state.unserved) throw state.unserved;
    if (reply.refusal) throw new Failure('agent_run_error', `the sidecar: ${reply.refusal}`, { fatal: true });
    if (reply.failure_kind) throw new Failure(String(reply.failure_kind), String(reply.failure_reason));
    const scores = reply.scores as readonly Score[];
    if (!loop.threads.some((thread) => scores.some((score) => belongsTo(thread, score)))) {
      throw new Failure('empty_trajectory', 'the environment ended the rollout without asking the policy');
    }
    for (const thread of loop.threads) {
      const score = scores.find((each) => belongsTo(thread, each));
      // A call that the environment made for itself, say to play the user, is kept and never trained on.
      thread.conversation.recast(score ? (score.role ?? 'policy') : 'environment', score ? score.trainable : false);
      if (score) thread.conversation.score(verdictOf(score, config.normalize_weights, log));
    }
  },
});
