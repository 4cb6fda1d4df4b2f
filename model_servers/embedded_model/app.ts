import { defineModelServer } from 'ng-gym';
import { Config, DEFAULT_MODEL } from './config.ts';

export default defineModelServer({
  description: 'A local model on the CPU, fetched on first use',
  config: Config,
  identify: ({ model }) => ({ model }),
  async setup({ config, log, resolvePath }) {
    log.warnOnce(
      config.model === DEFAULT_MODEL
        ? `using the embedded model, ${DEFAULT_MODEL}. So small a model shows the flow: its answers and verdicts are not to be trusted. For real results, give --model-url and --model.`
        : `using the embedded model, ${config.model}. A small model shows the flow: its verdicts are not to be trusted until you have checked them.`,
    );
    const { startModel } = await import('./model.ts');
    return startModel(config, log, resolvePath);
  },
  respond: (params, { state, call }) => state.respond(params, call),
  teardown: (state) => state.close(),
});
