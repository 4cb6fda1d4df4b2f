import {
  BadRow,
  type CallContext,
  defineResourcesServer,
  lastUserText,
  SandboxConfig,
  Sandboxes,
  type Static,
  Type,
  tool,
} from 'ng-gym';
import { clip, Notebook } from 'ng-gym/code';
import { boxedShapes } from 'ng-gym/toolkit';
import { bare, boxedIn, isRight } from './answer.ts';

const IMPORTS = { np: 'numpy', numpy: 'numpy', scipy: 'scipy', pd: 'pandas', pandas: 'pandas' };

const Config = Type.Object({
  sandbox: SandboxConfig(),
  max_execution_time: Type.Number({ exclusiveMinimum: 0, default: 10, description: 'CPU time of one call' }),
  max_output_chars: Type.Integer({
    minimum: 100,
    default: 100_000,
    description: 'Of each text that the policy is shown',
  }),
});
type Context = CallContext<Static<typeof Config>, Sandboxes>;

export default defineResourcesServer({
  description: 'Math with a boxed answer, and a Python in a sandbox whose variables last for the rollout',
  config: Config,
  task: Type.Object({ expected_result: Type.String() }),
  shapes: boxedShapes('expected_result'),
  checkTask({ expected_result }) {
    if (bare(expected_result) === '') throw new BadRow('expected_result is empty; give the answer');
  },

  setup: (context) => Sandboxes.start(context, { upstream: true }),
  teardown: (sandboxes) => sandboxes.close(),
  session: (_task, { state }) => new Notebook(state, IMPORTS),
  closeSession: (notebook) => notebook.close(),

  tools: {
    execute_python: tool(
      Type.Object({ code: Type.String({ description: 'The code to run' }) }),
      async ({ code }, notebook: Notebook, { config }: Context) => {
        const { stdout, stderr, result, error } = await notebook.run(code, config.max_execution_time);
        const shown = (text: string | null): string | null => text && clip(text, config.max_output_chars);
        return {
          success: !error,
          stdout: shown(stdout),
          stderr: shown(stderr),
          error_message: shown(error),
          result: shown(result),
        };
      },
      'Runs Python, with numpy, scipy and pandas. Variables last from one call to the next.',
    ),
  },
  routes: {
    end_session: tool(Type.Object({}), async (_body, notebook: Notebook) => {
      await notebook.close();
      return { success: true, stdout: '', stderr: '', error_message: null, result: null };
    }),
  },

  rescore: 'stateless',
  verify({ task, response }) {
    const answer = boxedIn(response);
    const accuracy =
      answer !== undefined && isRight(answer, task.expected_result, lastUserText(task.responses_create_params));
    return { reward: Number(accuracy), extracted_answer: answer ?? null, accuracy };
  },
  goldAnswer: ({ expected_result }) => `\\boxed{${bare(expected_result)}}`,
});
