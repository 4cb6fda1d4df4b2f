import { describe, expect, test } from 'vitest';
import { gymOf } from '../helpers/gym.ts';
import { folder, mock, modelRef, ng, policy, resourcesRef } from '../helpers/harness.ts';
import { taskFiles, terminalConfig } from '../helpers/terminal.ts';
import { trainedText } from '../trainers/support.ts';

/** `NG_HARNESSES=opencode,pi` tries others. */
const HARNESSES = (process.env.NG_HARNESSES ?? 'mini-swe-agent,codex,claude-code').split(',');
const SHELLS = { bash: 'command', Bash: 'command', exec_command: 'cmd' };

/** Runs the commands by whichever shell tool is offered, with arguments that a harness will respell. */
function solving(harness, commands) {
  const all = harness === 'mini-swe-agent' ? [...commands, 'echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT'] : commands;
  return ({ body, turn }) => {
    const name = (body.tools ?? []).map((tool) => tool.name ?? tool.function?.name).find((each) => each in SHELLS);
    if (!name || turn > all.length) return name ? 'All done.' : 'A title';
    const more = harness === 'opencode' ? ', "description":  "Works"' : '';
    return {
      reasoning: `Step ${turn}.`,
      tool_calls: [{ name, arguments: `{ "${SHELLS[name]}" : ${JSON.stringify(all[turn - 1])}${more} }` }],
    };
  };
}

describe.each(HARNESSES)('%s', (harness) => {
  test('solves a task before a Chat endpoint, and its masks hold exactly what was sampled', async () => {
    const script = solving(harness, ['env | grep -c real-key; cat /proc/net/dev | grep -c :', 'echo done > answer']);
    const model = await mock(script, { api: 'chat', apiKey: 'real-key' });
    const engine = {
      base_url: model.url,
      model: 'mock',
      api_key: 'real-key',
      return_token_id_information: true,
      uses_reasoning_parser: true,
    };
    const files = folder({
      ...taskFiles('tasks/a', { 'instruction.md': '--write "done" to the file $answer' }),
      'config.yaml': {
        ...terminalConfig({}, { harness, sampling: { temperature: 0.3 } }),
        policy_model: { responses_api_models: { vllm_model: engine } },
      },
    });
    const flags = '-i tasks --env.total_steps 1 --env.group_size 2 --env.data_path_to_save_groups groups.jsonl';
    const run = await ng(['atropos', 'process', 'config.yaml', ...flags.split(' ')], { cwd: files.path() });
    expect(run).toMatchObject({ code: 0 });
    const [main] = files.rows('groups.jsonl');
    expect(main.scores).toEqual([1, 1]);
    // To the mock, a character is a token.
    const turns = [1, 2, 3].map((turn) => script({ body: model.requests.at(-1).body, turn }));
    const sampled = turns
      .map((reply) => `${reply.tool_calls ? JSON.stringify(reply.tool_calls[0]) : reply}\n`)
      .join('');
    expect(main.masks.map(trainedText)).toEqual([sampled, sampled]);
    expect(new Set(model.requests.map(({ body }) => [body.model, body.temperature].join()))).toEqual(
      new Set(['mock,0.3']),
    );
    expect(model.requests.at(-1).text).toMatch(/0(?:\n|\\n)1\b/);
    expect(model.requests.at(-1).text).toContain('to the file $answer');
  });

  test("an endpoint's outage is a failure", async () => {
    const script = solving(harness, ['echo done > answer']);
    const model = await mock((request) => (request.turn === 2 ? { fault: 503 } : script(request)));
    const task_path = folder(taskFiles('a')).path('a');
    const gym = await gymOf(
      { ...policy(model), ...terminalConfig({}, { harness }) },
      { overrides: ['policy_model.responses_api_models.openai_model.max_retries=0'] },
    );
    expect(await gym.episode({ task_path })).toMatchObject({
      ok: false,
      errors: [{ failure_kind: 'provider_unavailable' }],
    });
  });

  if (['mini-swe-agent', 'pi'].includes(harness)) return;
  test("uses an environment's tools over MCP", async () => {
    const model = await mock(({ body, turn }) => {
      const name = (body.tools ?? [])
        .map((tool) => tool.name ?? tool.function?.name)
        .find((each) => each?.endsWith('increment_counter'));
      return name && turn === 1 ? { tool_calls: [{ name, arguments: { count: 2 } }] } : 'Counted.';
    });
    const gym = await gymOf({
      ...policy(model),
      counter: { resources_servers: { example_session_state_mgmt: {} } },
      agent: {
        responses_api_agents: {
          command_agent: { harness, resources_server: resourcesRef('counter'), model_server: modelRef() },
        },
      },
    });
    const { errors, traces } = await gym.episode({ prompt: 'Add 2.', initial_count: 1, expected_count: 3 });
    expect([errors, traces[0].reward]).toEqual([[], 1]);
  });
});

/** A harness of a few lines. `ask` sends a chat, and adds the reply to it. */
const PRELUDE = `import json, os, sys, time, urllib.request
def ask(chat, **more):
    body = json.dumps({"model": "other", "messages": chat, **more}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]})
    chat.append(json.load(urllib.request.urlopen(request))["choices"][0]["message"])
    return chat
user = lambda text: {"role": "user", "content": text}
task = [user(os.environ["NG_INSTRUCTION"])]
TOOLS = [{"type": "function", "function": {"name": "bash"}}]
`;
const CALL = { tool_calls: [{ name: 'bash', arguments: {} }] };

async function episodeOf(script, reply = 'Fine.', keys = {}, harbor = {}) {
  const model = await mock(reply);
  const config = terminalConfig(harbor, { command: ['python3', '-c', PRELUDE + script], ...keys });
  const episode = await (await gymOf({ ...policy(model), ...config })).episode({
    task_path: folder(taskFiles('a')).path('a'),
  });
  return { ...episode, ...episode.traces[0], requests: model.requests };
}

describe('a command', () => {
  const SOLVE = 'open("answer", "w").write("done")\n';

  test('has side calls and summaries as further traces, also with its server in another process', async () => {
    const script = `ask([user("A title, please")])
ask(ask(task, tools=TOOLS) + [user("More")], tools=TOOLS)
ask([user("So far: little")], tools=TOOLS)
${SOLVE}sys.exit(9)`;
    const { traces } = await episodeOf(script, (_, count) => `Reply ${count}`, {}, { runtime: 'process' });
    expect(
      traces.map(({ info, num_turns, reward, stop_condition }) => [
        info.conversation,
        num_turns,
        reward,
        stop_condition,
      ]),
    ).toEqual([
      ['main', 1, 1, null],
      ['side', 1, 1, null],
      ['earlier', 2, 1, null],
    ]);
  });

  test('cannot escape a cap by starting afresh, and is scored at it', async () => {
    const { reward, stop_condition, requests } = await episodeOf(
      `${SOLVE}while True: ask(task[:], temperature=2)`,
      'Fine.',
      { max_turns: 3 },
    );
    expect([reward, stop_condition, requests.map(({ body }) => body.temperature)]).toEqual([
      1,
      'max_turns',
      Array(3).fill(undefined),
    ]);
  });

  test.each([
    ['ask(task)', { text: 'Cut', truncated: true }, {}, 'truncated'],
    ['ask(task, tools=TOOLS); os.system("kill -9 -1")', CALL, {}, 'harness_exited'],
    ['ask(task); time.sleep(100)', 'Fine.', { time_limit_s: 3 }, 'time_limit'],
    [
      'ask(ask(task) + [user("More")])',
      ({ turn }) => (turn === 2 ? { fault: 'overflow' } : 'Fine.'),
      {},
      'context_overflow',
    ],
  ])('is scored when it ends by %s', async (script, reply, keys, stop_condition) => {
    expect(await episodeOf(script, reply, keys)).toMatchObject({ ok: true, reward: 0, stop_condition });
  });

  test.each([
    ['print("no luck")', 'Fine.', {}, 'agent_run_error', 'no luck'],
    ['ask(task)', { fault: 'overflow' }, {}, 'agent_run_error', 'no reply'],
    ['os.environ["OPENAI_API_KEY"] = "guess"; ask(task)', 'Fine.', {}, 'agent_run_error', 'OPENAI_API_KEY'],
    ['ask(ask(task, tools=TOOLS), n=2)', CALL, {}, 'agent_run_error', 'gave up'],
    [`${SOLVE}try: ask(task)\nexcept Exception: pass`, { fault: 400 }, {}, 'provider_refused', ''],
    ['ask(task)', { fault: 'hang' }, { timeout_s: 3 }, 'agent_timeout', 'timeout_s'],
  ])('fails when it ends by %s', async (script, reply, keys, failure_kind, words) => {
    expect(await episodeOf(script, reply, keys)).toMatchObject({
      ok: false,
      errors: [{ failure_kind, message: expect.stringContaining(words) }],
    });
  });

  test('answers for an environment that has no workspace', async () => {
    const gym = await gymOf({
      ...policy(await mock('\\boxed{4}')),
      math: { resources_servers: { math: {} } },
      agent: {
        responses_api_agents: {
          command_agent: {
            command: ['python3', '-c', `${PRELUDE}ask(task)`],
            resources_server: resourcesRef('math'),
            model_server: modelRef(),
          },
        },
      },
    });
    expect((await gym.episode({ question: '2 + 2?', expected_answer: '4' })).traces[0].reward).toBe(1);
  });
});
