import Cube from 'cubejs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { MOVES, scrambled, scrambleOf } from '../../resources_servers/rubiks_cube/cube.ts';
import { isOver, isSolved, newGame, play } from '../../resources_servers/rubiks_cube/game.ts';
import { moveIn } from '../../resources_servers/rubiks_cube/reply.ts';
import { alternativeItems, assistantMessage, promptAt, seededRandom } from '../../src/index.ts';
import { mock, modelRef, newCall, policy, resourcesRef, runtimeOf } from '../helpers/harness.ts';

const undo = (moves) => moves.toReversed().map((move) => (move[1] === '2' ? move : move[1] ? move[0] : `${move}'`));
const native = (move) => ({ tool_calls: [{ name: 'apply_move', arguments: { move } }] });

it('agrees with cubejs on 1,000 seeded sequences', () => {
  for (let seed = 0; seed < 1000; seed++) {
    const random = seededRandom(seed);
    const moves = Array.from({ length: 1 + (seed % 40) }, () => MOVES[Math.floor(random() * 18)]);
    expect(scrambled(moves)).toBe(new Cube().move(moves.join(' ')).asString());
  }
});

it('ranks any solve above any stalling, and a shorter solve above a longer', () => {
  const config = { reward_mode: 'progress', max_steps: 20 };
  const moves = (maxLength) => fc.array(fc.constantFrom(...MOVES), { maxLength });
  const property = fc.property(
    fc.nat(),
    fc.integer({ min: 1, max: 8 }),
    moves(20),
    moves(6),
    (seed, depth, idle, detour) => {
      const scramble = scrambleOf(seed, depth);
      const games = [
        idle,
        undo(scramble),
        [...detour, ...undo(detour), ...undo(scramble)],
        [...detour, ...undo(detour)],
      ].map((line) => {
        const game = newGame(scramble);
        for (const move of line) if (!isOver(game, config)) play(game, move, config);
        return game;
      });
      expect(isSolved(games[2])).toBe(true);
      if (!isSolved(games[3])) expect(games[3].reward).toBeCloseTo(0);
      for (const solve of games.filter(isSolved)) {
        for (const other of games)
          if (!isSolved(other) || other.steps > solve.steps) expect(solve.reward).toBeGreaterThan(other.reward);
      }
    },
  );
  fc.assert(property, { numRuns: 500 });
});

it.each([
  ['<tool_call>{"name":"apply_move","arguments":{"move":"R2 U"}}</tool_call>', 'R2'],
  ["<think>I choose U</think>I choose F'.", "F'"],
  ['<think>I choose U', null],
  ['I choose Left', null],
  ['I choose R <tool_call>{"name":"apply_move","arguments":{"move":"X"}}</tool_call>', null],
])('reads %s', (text, move) => expect(moveIn([assistantMessage(text)])).toBe(move));

it.each([
  ['rubiks_cube', 'step_agent'],
  ['rubiks_cube_best_of_g', 'best_of_g_agent'],
  ['rubiks_cube_tools', 'simple_agent'],
])('lets a scripted player solve every scramble under %s', async (config, agent) => {
  let solution = [];
  const model = await mock(({ turn }) => (solution[turn - 1] ? native(solution[turn - 1]) : 'Done.'));
  const runtime = await runtimeOf(`configs/${config}.yaml`, { values: policy(model) });
  for (let seed = 0; seed < 7; seed++) {
    solution = undo(scrambleOf(seed, seed + 1));
    const { traces } = await runtime
      .agent(`rubiks_cube_${agent}`)
      .episode({ seed, scramble_moves: seed + 1 }, newCall());
    expect(traces[0].result).toMatchObject({ is_solved: true, num_steps: seed + 1 });
  }
  expect(runtime.instances.get('rubiks_cube').sessions.size).toBe(0);
});

it('goes on with the shortest best reply, and can rebuild each prompt', async () => {
  const thought = `${'long '.repeat(700)}\n\nlast`;
  const model = await mock(({ turn }, count) => {
    const right = turn === 1 ? "U'" : "R'";
    return [
      `I choose F`,
      `<think>${thought} and more words</think>I choose ${right}`,
      `<think>${thought}</think>I choose ${right}`,
    ][count % 3];
  });
  const overrides = ['rubiks_cube.resources_servers.rubiks_cube.group_size=3'];
  const runtime = await runtimeOf('configs/rubiks_cube_best_of_g.yaml', { values: policy(model), overrides });
  const [trace] = (await runtime.agent('rubiks_cube_best_of_g_agent').episode({ scramble: 'R U' }, newCall())).traces;
  expect(trace.turns.map(({ action }) => action)).toEqual(["U'", "R'"]);
  expect(new Set(trace.groups[0].alternatives.map(({ score }) => score)).size).toBe(3);
  expect(JSON.stringify(trace.response.output)).not.toContain('more words');
  expect(model.requests[3].text).toContain('... last');
  expect(model.requests[3].items).toHaveLength(promptAt(trace, 1).length);
  expect(JSON.stringify(promptAt(trace, 1))).not.toContain('long long');
  expect(alternativeItems(trace, trace.groups[1]).map((items) => items.at(-1).role)).toEqual(
    Array(3).fill('assistant'),
  );
});

it('keeps token ids on sampled replies, and sends none with a shortened history', async () => {
  const model = await mock(`<think>${'long '.repeat(700)}</think>I choose F`);
  const vllm_model = { base_url: model.url, model: 'mock', return_token_id_information: true };
  const agent = { resources_server: resourcesRef('cube'), model_server: modelRef(), group_size: 2 };
  const runtime = await runtimeOf({
    policy_model: { responses_api_models: { vllm_model } },
    cube: { resources_servers: { rubiks_cube: { max_steps: 2 } } },
    agent: { responses_api_agents: { best_of_g_agent: agent } },
  });
  const [trace] = (await runtime.agent('agent').episode({ seed: 1 }, newCall())).traces;
  expect(trace.groups[1].alternatives[1].output.at(-1).generation_token_ids.length).toBeGreaterThan(0);
  expect(JSON.stringify(promptAt(trace, 1))).not.toContain('token_ids');
  expect(trace.result.token_prefix_broken).toBe(true);
});
