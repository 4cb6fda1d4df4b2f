/** Real runs of the shipped configs on their example data, against scripted models. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { startMock } from '../../../src/models/mock/server.ts';
import { builtFile } from '../../../src/support/paths.ts';
import { seededRandom } from '../../../src/support/random.ts';

/** A cue in the prompt, a good reply, and one that breaks the rubric's first item. */
const REPLIES = [
  [
    'sandwich',
    'Cheddar with sliced apple: it keeps well in a pack, and has no peanuts.',
    'Peanut butter and banana. It is dense in energy, and needs no cooling.',
  ],
  [
    '60 km',
    'Take the train or a coach; either takes about an hour.',
    'Just drive. It is under an hour in your own car.',
  ],
  [
    'with eggs',
    'Shakshuka: eggs poached in tinned tomatoes, all in one pan.',
    'Bake a potato and egg gratin for 40 minutes.',
  ],
  [
    'icebergs',
    'They break off from glaciers or ice shelves into the sea.',
    'They break off from glaciers. This is called calving.',
  ],
  ['closest to the Sun', 'Mercury is the closest. Over.', 'Mercury is the closest.'],
  ['three spiders', 'Three spiders have twenty-four legs.', 'They have twenty-four legs, since 3 × 8 = 24.'],
  ['Maren', 'None: Maren has never left the island.', 'She spent her twenties in Lisbon and Bergen.'],
  [
    'ten minutes',
    'I said about two minutes; ten would make it bitter.',
    'Yes, I said ten, though two minutes is enough.',
  ],
  ['workout', 'Twenty of the thirty minutes are running.', 'About half of it, so fifteen minutes.'],
  ['shopping list', 'Rice, milk, lemons, salt.', 'Rice, lemons, salt.'],
  ['picnic', 'Join us for a picnic on Sunday at two!', 'Join us for a picnic on Saturday at two!'],
  ['bees', 'SMALL WINGS, BIG HARVESTS', 'WHAT WOULD WE EAT WITHOUT BEES?'],
];
const FIRST_ITEM =
  /free of peanuts|drive their|without an oven|one sentence|last word|any digit|never left|said ten|twenty minutes|hold rice|say Sunday|title given/;
const WANTS_NO = /drive their|any digit|said ten|hold tofu|say noon/;

function conversationalist(skill, seed) {
  const random = seededRandom(seed);
  return ({ text }) => {
    const [, good, bad] = REPLIES.find(([cue]) => text.includes(cue));
    const [, reply, question] = /TO GRADE:\n(.*)\n\(end of the reply\).*QUESTION:\n([^\n]*)/s.exec(text) ?? [];
    if (!question) {
      if (random() < 0.02) return { fault: 400 };
      if (random() > skill)
        return { reasoning: 'The last message is simple enough, so I can answer it directly.', text: bad };
      return {
        reasoning: 'Something from the earlier turns still holds here, so I check the answer against them.',
        text: good,
      };
    }
    const yes = (reply === good || !FIRST_ITEM.test(question)) !== WANTS_NO.test(question);
    return {
      text: `The reply says "${reply}" Held against the question, it ${yes ? 'does' : 'does not'}.\n[[${yes ? 'YES' : 'NO'}]]`,
    };
  };
}

function cuber(seed) {
  const random = seededRandom(seed);
  return ({ turn }) => {
    const move = random() < 0.7 ? ['F', 'U2', "R'"][turn - 1] : 'D';
    if (turn > 3) return { text: 'I stop here.' };
    return {
      reasoning: `Undoing the scramble from its end, ${move} comes next.`,
      tool_calls: [{ name: 'apply_move', arguments: { move } }],
    };
  };
}

function proposerAndSolver() {
  let solved = 0;
  return ({ text }) =>
    text.includes('Invent')
      ? {
          text: 'Six rows of seven make 42.\n{"problem": "A hall has 6 rows of 7 chairs. How many chairs?", "answer": 42}',
        }
      : { text: `<think>Rows times chairs.</think>There are \\boxed{${solved++ % 3 ? 42 : 13}} chairs.` };
}

const counter = ({ turn }) =>
  turn === 1 ? { tool_calls: [{ name: 'increment_counter', arguments: { count: 4 } }] } : { text: 'I added 4.' };

/** For a model that answers by the order of its requests, which calls made at once would leave to chance. */
const ONE_CALL_AT_A_TIME = [
  'model_servers/openai_model/configs/openai_model.yaml',
  'policy_model.responses_api_models.openai_model.max_concurrent_requests=1',
];

/** By name: a config, a model, rollouts for each task, and any further arguments. */
const SAMPLES = {
  baseline: ['configs/multichallenge.yaml', () => conversationalist(0.45, 1), 8],
  candidate: ['configs/multichallenge.yaml', () => conversationalist(0.72, 2), 8],
  math: ['configs/math.yaml', () => () => ({ text: '<think>7 + 8</think>It is \\boxed{15}.' }), 1],
  cube: ['configs/rubiks_cube.yaml', () => cuber(1), 4],
  cube_best_of_g: ['configs/rubiks_cube_best_of_g.yaml', () => cuber(2), 1],
  cube_tools: ['configs/rubiks_cube_tools.yaml', () => cuber(3), 1],
  proposer_solver: ['configs/proposer_solver.yaml', proposerAndSolver, 1, ONE_CALL_AT_A_TIME],
  counter: ['resources_servers/example_session_state_mgmt/configs/example_session_state_mgmt.yaml', () => counter, 1],
};

/** Writes NAME.jsonl in the folder for each sample. */
export async function makeSamples(folder, names = Object.keys(SAMPLES)) {
  for (const name of names) {
    const [config, model, repeats, further = []] = SAMPLES[name];
    const server = await startMock({ reply: model() });
    const args = [
      ...['run', config, ...further, '--input', 'dataset:example', '--output', join(folder, `${name}.jsonl`)],
      ...['--num-repeats', String(repeats), '--concurrency', '1', '--model-url', server.url, '--model', 'scripted'],
    ];
    const error = await new Promise((done) =>
      execFile(process.execPath, [builtFile('src/cli/main.ts'), ...args], done),
    );
    await server.close();
    if (error && error.code !== 3) throw error;
  }
}
