/** The files that `ng init` writes. */
import { pathToFileURL } from 'node:url';
import { builtFile } from '../../support/paths.ts';

const APP = `import { defineResourcesServer, Type } from 'ng-gym';

export default defineResourcesServer({
  description: 'Short questions, scored by the last line of the answer',

  // The keys of this server's block in the config.
  config: Type.Object({ ignore_case: Type.Boolean({ default: true }) }),

  // The fields that a row needs beside its prompt. A row without them is refused before the run.
  task: Type.Object({ expected_answer: Type.String({ minLength: 1 }) }),

  // A wrong or empty answer gets a reward. Throw only when the fault is not the policy's.
  verify({ task, answer, config }) {
    const plain = (text: string): string => (config.ignore_case ? text.toLowerCase() : text).trim();
    const lastLine = answer.split('\\n').at(-1) ?? '';
    return { reward: Number(plain(lastLine) === plain(task.expected_answer)), extracted_answer: lastLine };
  },

  // A reply that should earn full marks. \`ng check\` compares it with an empty one.
  goldAnswer: (task) => task.expected_answer,
});
`;

const ROWS = [
  ['Spell "stressed" backwards.', 'desserts'],
  ['Which planet is nearest to the Sun?', 'Mercury'],
  ['How many sides has a hexagon? Use digits.', '6'],
  ['What is the plural of "mouse"?', 'mice'],
  ['Which month comes after April?', 'May'],
].map(([question, expected_answer]) => ({
  responses_create_params: { input: [{ role: 'user', content: `${question} End with the answer alone on a line.` }] },
  expected_answer,
}));

function configOf(name: string): string {
  // YAML would read these as booleans or null.
  const key = /^(?:y|n|yes|no|on|off|true|false|null)$/i.test(name) ? `"${name}"` : name;
  return `${name}_resources_server:
  resources_servers:
    ${key}:
      entrypoint: app.ts
      ignore_case: true

${name}_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: ${name}_resources_server }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: ../data/example.jsonl

# The small local model answers unless --model-url and --model name another.
default_policy: embedded
`;
}

const testOf = (name: string): string => `// Run with \`node --test\`.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

/** The ng-gym that is installed here, or else the one that made this folder. */
function findLibrary() {
  try {
    return import.meta.resolve('ng-gym/run');
  } catch {
    return ${JSON.stringify(pathToFileURL(builtFile('src/run.ts')).href)};
  }
}
const library = findLibrary();
const { open } = await import(library);
const config = fileURLToPath(new URL('configs/${name}.yaml', import.meta.url));

test('pays for the right answer only', async (t) => {
  const gym = await open({ configs: [config] });
  t.after(() => gym.close());
  const rewardOf = async (answer) => {
    const { reward, failure_reason } = await gym.score({ expected_answer: 'Mercury' }, answer);
    assert.equal(failure_reason, undefined);
    return reward;
  };
  assert.equal(await rewardOf('It orbits closest.\\nmercury'), 1);
  assert.equal(await rewardOf('Venus'), 0);
  assert.equal(await rewardOf(''), 0);
});

test('keeps the contract', () => {
  const ng = fileURLToPath(new URL('cli/main.js', library));
  const { status, stdout, stderr } = spawnSync(process.execPath, [ng, 'check', config], { encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
});
`;

const readmeOf = (name: string): string => `# ${name}

Short questions. The reward is 1 if the answer's last line equals the row's \`expected_answer\`, else 0.

From this folder:

\`\`\`sh
ng check configs/${name}.yaml
ng run configs/${name}.yaml --input dataset:example --model-url URL --model NAME
node --test
\`\`\`

| file | holds |
|---|---|
| \`app.ts\` | the reward; it runs with no build step |
| \`configs/${name}.yaml\` | the server, with its key \`ignore_case\`, and an agent |
| \`data/example.jsonl\` | tasks: a prompt and an \`expected_answer\` |
| \`app.test.mjs\` | the tests |

Nothing has to be installed. For types in an editor, and for \`npx tsc\`, run \`npm install -D typescript PATH\`, where PATH is a built clone of ng or its tarball. Tools, sessions and judges are described in its \`docs/writing-a-server.md\`.
`;

/** Types are checked and never emitted. */
const TSCONFIG = {
  compilerOptions: {
    target: 'es2023',
    module: 'nodenext',
    strict: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
  },
};

const jsonFile = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;

/** The text of each file, by its path within the server's folder. */
export function scaffoldFiles(name: string): Record<string, string> {
  const manifest = {
    name: name.toLowerCase(),
    private: true,
    type: 'module',
    scripts: { test: 'node --test' },
  };
  return {
    'app.ts': APP,
    'app.test.mjs': testOf(name),
    [`configs/${name}.yaml`]: configOf(name),
    'data/example.jsonl': ROWS.map((row) => `${JSON.stringify(row)}\n`).join(''),
    'package.json': jsonFile(manifest),
    'tsconfig.json': jsonFile(TSCONFIG),
    'README.md': readmeOf(name),
  };
}
