import { BadRow, type CallContext, defineResourcesServer, SandboxConfig, Sandboxes, Type, tool } from 'ng-gym';
import { BoxCall, BoxLender } from 'ng-gym/code';
import { RunCode, runCode } from './run-code.ts';

type Context = CallContext<unknown, { readonly sandboxes: Sandboxes; readonly lender: BoxLender }>;

function refuseRow(): never {
  throw new BadRow('code_runner runs code, and scores nothing; give tasks to code_tests');
}

export default defineResourcesServer({
  description: "Runs code in a sandbox for others: SandboxFusion's /run_code, and the provider remote",
  config: Type.Object({ sandbox: SandboxConfig() }),

  async setup(context) {
    const sandboxes = await Sandboxes.start(context);
    return { sandboxes, lender: new BoxLender((role) => sandboxes.openBox(role), sandboxes.settings) };
  },
  teardown: ({ sandboxes }) => sandboxes.close(),

  routes: {
    run_code: tool(RunCode, (body, _session, { state, call }: Context) => runCode(body, state.sandboxes, call.signal)),
    sandbox: tool(BoxCall, (body, _session, { state }: Context) => state.lender.serve(body)),
  },

  checkTask: refuseRow,
  verify: refuseRow,
});
