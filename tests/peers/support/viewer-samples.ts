/** Real runs of the environments that have a view of their own, against scripted models. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startMock } from '../../../src/models/mock/server.ts';
import { cli } from '../../helpers/cli.ts';

export const PICTURE =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

export const WORKED = String.raw`### Solution
Let \(x\) be the **sum**, so that $x = 7 + 8$. It costs $5 or $6 to say that 2*3*4 is __init__.

$$
\begin{aligned}
x &= 7 + 8 \\

- x &= -15
\end{aligned}
$$

1. With $\vec{v} = \left(\begin{matrix}1\\2\\3\\4\\5\end{matrix}\right)$ and $\nosuchcommand$
2. As code:

${'```'}python
def add(a, b):
    return a + b  # <b>sum</b>
${'```'}

| a | b |
| - | - |
| 7 | 8 |

So it is \boxed{15}.`;

const COMMANDS = ['echo hello; ls /nowhere', 'touch conftest.py; echo done > answer'];
const shell = ({ turn }) =>
  turn > COMMANDS.length ? 'All done.' : { tool_calls: [{ name: 'bash', arguments: { command: COMMANDS[turn - 1] } }] };

/** A harness that asks for a title, and then about its task. */
const HARNESS = `
import json, os, urllib.request as web
def ask(text, **more):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}], **more}).encode()
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
    web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)).read()
ask("Give this session a title")
ask(os.environ["NG_INSTRUCTION"], tools=[{"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}}])
`;

/** Each answer is longer than the last, and the judge prefers the longer. */
function comparer() {
  let answers = 0;
  return ({ text }) => {
    const [first, second] = [...text.matchAll(/Answer (!+)/g)].map(([, marks]) => marks.length);
    if (!second) return `Answer ${'!'.repeat(++answers)}`;
    return JSON.stringify({ score_1: first, score_2: second, ranking: first > second ? 1 : 6 });
  };
}

const digitSum = {
  task_id: 'digit_sum',
  prompt: 'Print the sum of the digits of a number.',
  tests: [
    ['0', '0'],
    ['1234', '10'],
    ['99', '18'],
  ].map(([input, output]) => ({ input, output })),
};

/** Writes the runs in `folder`/runs, and those of `ng eval` in `folder`/eval. */
export async function makeWork(folder) {
  const path = (name) => join(folder, name);
  const write = (name, content) => {
    mkdirSync(join(path(name), '..'), { recursive: true });
    writeFileSync(path(name), typeof content === 'string' ? content : JSON.stringify(content));
    return path(name);
  };
  const against = async (reply, args) => {
    const model = await startMock({ reply });
    const { code, stderr } = await cli([...args, '--model-url', model.url]).finally(model.close);
    if (code !== 0 && code !== 3) throw new Error(stderr);
  };
  const run = (name, reply, ...args) =>
    against(reply, ['run', ...args, '--output', path(`runs/${name}.jsonl`), '--model', 'scripted']);

  write('tasks/a/instruction.md', 'Write "done" to the file `answer`.');
  write('tasks/a/task.toml', '');
  write('tasks/a/solution/solve.sh', 'echo done > answer');
  write(
    'tasks/a/tests/test.sh',
    'echo checking the answer; cat answer | grep -c done > /logs/verifier/reward.txt; true',
  );
  const harness = write('harness.yaml', {
    harbor: { resources_servers: { harbor: {} } },
    agent: {
      responses_api_agents: {
        command_agent: {
          command: ['python3', '-c', HARNESS],
          resources_server: { type: 'resources_servers', name: 'harbor' },
          model_server: { type: 'responses_api_models', name: 'policy_model' },
        },
      },
    },
  });
  const example = ['--input', 'dataset:example'];
  const sums = write('sums.jsonl', { question: 'What is 7 + 8?', image: PICTURE, expected_answer: '15' });
  const judge = ({ text }) =>
    /TO GRADE|<MODEL_RESPONSE>/.test(text) ? '{"reasoning": "It does.", "verdict": "YES"}\n[[YES]]' : 'Yes.';
  let solvers = 0;
  const oneSolverFails = ({ text }) =>
    text.includes('Invent')
      ? '{"problem": "6 times 7?", "answer": 42}'
      : ++solvers === 4
        ? { fault: 400 }
        : '\\boxed{42}';

  await run('terminal', shell, 'configs/terminal.yaml', '--input', path('tasks'));
  await run(
    'harness',
    ({ text }) => (text.includes('title') ? 'A title' : 'Nothing to do.'),
    harness,
    '--input',
    path('tasks'),
  );
  await run(
    'code',
    () => '```python\nprint(int(input()) % 9)\n```',
    'configs/code.yaml',
    '--input',
    write('code.jsonl', digitSum),
  );
  await run('picture', () => WORKED, 'configs/math.yaml', '--input', sums);
  await run('pairs', comparer(), 'genrm_compare', ...example, '--limit', '1');
  await run(
    'original',
    judge,
    'configs/multichallenge.yaml',
    ...example,
    'multichallenge.resources_servers.multichallenge.protocol=original',
  );
  await run('solver', oneSolverFails, 'configs/proposer_solver.yaml', ...example, '--limit', '1');
  const parts = ['math', 'mcqa'].flatMap((name) => ['--input', `${name}_simple_agent=dataset:example`]);
  await run('mix', () => '\\boxed{B}', 'math', 'mcqa', ...parts);
  const byModel = ({ body }) => (body.model === 'large' ? '\\boxed{15}' : '\\boxed{B}');
  const quiz = write('quiz.csv', 'question,A,B,answer\nWhich is larger?,1,2,B\nWhich is odd?,1,2,A\n');
  await against(byModel, [
    'eval',
    `math=${sums}`,
    `mcqa=${quiz}`,
    '--model',
    'small',
    '--model',
    'large',
    '--output',
    path('eval'),
  ]);
}
