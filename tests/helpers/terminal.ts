import { gymOf } from './gym.ts';
import { folder, mock, modelRef, policy, resourcesRef } from './harness.ts';

export const rewarding = (condition) =>
  `#!/bin/bash\nif ${condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n`;

/** The files of a Harbor task, whose default is to write "done" to `answer`. Undefined leaves a file out. */
export function taskFiles(name, files = {}) {
  const all = {
    'task.toml': '',
    'instruction.md': 'Write "done" to the file answer.',
    'solution/solve.sh': '#!/bin/bash\necho done > answer\n',
    'tests/test.sh': rewarding('[ "$(cat /app/answer)" = done ]'),
    ...files,
  };
  return Object.fromEntries(
    Object.entries(all).flatMap(([path, text]) => (text === undefined ? [] : [[`${name}/${path}`, text]])),
  );
}

/** Calls of bash, one a turn, and then a last word. */
export const scripted = (commands) => (request) => {
  const command = (typeof commands === 'function' ? commands() : commands)[request.turn - 1];
  return command === undefined ? 'Finished.' : { tool_calls: [{ name: 'bash', arguments: { command } }] };
};

export const terminalConfig = (harbor = {}, agent = undefined) => ({
  harbor: { resources_servers: { harbor } },
  agent: {
    responses_api_agents: {
      [agent ? 'command_agent' : 'simple_agent']: {
        resources_server: resourcesRef('harbor'),
        model_server: modelRef(),
        ...agent,
      },
    },
  },
});

export const toolOutputs = ({ output }) =>
  output.filter(({ type }) => type === 'function_call_output').map((item) => item.output);

/** One task, and `play`, which runs some commands on it as the policy. */
export async function terminalOf(files = {}, keys = {}) {
  const task_path = folder(taskFiles('task', files)).path('task');
  let commands = [];
  const model = await mock(scripted(() => commands));
  const gym = await gymOf({ ...policy(model), ...terminalConfig(keys) });
  async function play(...given) {
    commands = given;
    const { ok, errors, traces } = await gym.episode({ task_path });
    const [{ reward = null, result = {}, response = null } = {}] = traces;
    return { ok, error: errors[0], reward, ...result, outputs: response && toolOutputs(response) };
  }
  return { play, gym, model, task_path };
}
