import { defineResourcesServer, type Fields, type Item, isFunctionCall, ToolError, Type, tool } from 'ng-gym';
import { Config } from './config.ts';
import { type Game, isOver, isSolved, isTerminal, newGame, observe, play, thinkingReward } from './game.ts';
import { metrics } from './metrics.ts';
import { firstMove, moveIn } from './reply.ts';
import { evalTasks, prepare, scrambleIn, Task, trainTasks } from './tasks.ts';

type Context = { readonly config: Config };

const view = (game: Game, config: Config): Fields => ({
  observation: observe(game, config),
  solved: isSolved(game),
  facelets: game.facelets,
});

/** The reward for the thinking behind the moves made through the tool. Several calls in a reply share its thinking. */
function toolThinking(output: readonly Item[], game: Game, config: Config): number {
  const rewards: number[] = [];
  let reply: Item[] = [];
  for (const item of output) {
    reply = item.type === 'function_call_output' ? [] : [...reply, item];
    if (isFunctionCall(item) && item.name === 'apply_move') rewards.push(thinkingReward(reply, config));
  }
  return rewards.slice(0, game.toolSteps).reduce((sum, reward) => sum + reward, 0);
}

export default defineResourcesServer({
  description: "A scrambled Rubik's cube, solved one move a turn",
  config: Config,
  task: Task,
  prepare,
  metrics,
  generate: { train: trainTasks, eval: evalTasks },
  session: (task, { config }): Game => newGame(scrambleIn(task, config)),

  seeded(game, { config }) {
    const { group_size, max_think_chars_history, max_trajectory_tokens, tiebreak_token_factor } = config;
    const prefill = config.thinking_active ? '<think>' : undefined;
    const agent_defaults = {
      prefill,
      group_size,
      max_think_chars_history,
      max_trajectory_tokens,
      tiebreak_token_factor,
    };
    return { ...view(game, config), info: { facelets: game.facelets }, agent_defaults };
  },

  tools: {
    apply_move: tool(
      Type.Object({ move: Type.String({ description: "U, D, L, R, F or B, alone or with ' or 2" }) }),
      ({ move }, game: Game, { config }: Context) => {
        if (isOver(game, config)) return { ...view(game, config), done: true, error: 'The episode is over.' };
        game.toolSteps++;
        play(game, firstMove(move), config);
        return { ...view(game, config), done: isOver(game, config) };
      },
      'Turns one face of the cube',
    ),
  },

  routes: {
    step: tool(
      Type.Object({ response: Type.Object({ output: Type.Array(Type.Unsafe<Item>({ type: 'object' })) }) }),
      ({ response: { output } }, game: Game, { config }: Context) => {
        if (isOver(game, config)) throw new ToolError('the episode is over');
        const action = moveIn(output);
        const reward = play(game, action, config, thinkingReward(output, config));
        const terminated = isTerminal(game);
        const truncated = !terminated && isOver(game, config);
        const info = { action, facelets: game.facelets };
        return { observation: observe(game, config), reward, terminated, truncated, info };
      },
    ),
  },

  verify: ({ session: game, response, config }) => ({
    reward: game.reward + (game.toolSteps > 0 ? toolThinking(response.output, game, config) : 0),
    is_solved: isSolved(game),
    num_steps: game.steps,
    num_valid_moves: game.moves.length,
    moves: game.moves.join(' '),
    facelets: game.facelets,
  }),
});
