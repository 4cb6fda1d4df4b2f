import { BadRow, defineResourcesServer, Failure, Misshapen, withRequest } from 'ng-gym';
import { verifyAsItIs } from 'ng-gym/toolkit';
import { demandMatchable, runCheck } from './checks.ts';
import { Config, checkConfig, checkRefs } from './config.ts';

function blame(name: string, error: unknown): Failure {
  const failure = Failure.from(error, 'verifier_error');
  const message = `component ${name}: ${failure.message}`;
  return failure instanceof BadRow ? new BadRow(message) : failure.with({ message });
}

export default defineResourcesServer({
  description: 'A weighted sum of other resources servers and of small built-in checks',
  config: Config,
  checkConfig,
  checkRefs,

  // A component may make the request, or add to it, as mcqa adds the options. Each prepares the rest for itself.
  prepare(record, { config, prepareFor }) {
    let row = withRequest(record);
    for (const [name, { server }] of Object.entries(config.components)) {
      try {
        if (server) row = { ...row, responses_create_params: prepareFor(server, row).responses_create_params };
      } catch (error) {
        if (!(error instanceof Misshapen)) throw blame(name, error);
      }
    }
    return row;
  },

  checkTask(task, { config, prepareFor }) {
    for (const [name, { server, exact_match }] of Object.entries(config.components)) {
      try {
        if (exact_match) demandMatchable(exact_match, task);
        // The config's check cannot see the tools of a Python server, or of one at a URL.
        if (server && prepareFor(server, task).responses_create_params.tools?.length) {
          throw new BadRow(`the row offers tools, which a composite does not run; point the agent at ${server.name}`);
        }
      } catch (error) {
        throw blame(name, error);
      }
    }
  },

  async verify({ task, answer, response, config, link, call }) {
    const parts = await Promise.all(
      Object.entries(config.components).map(async ([name, component]) => {
        const { server, weight } = component;
        try {
          const { reward: score, ...details } = server
            ? await verifyAsItIs(link(server), task, response, call)
            : { reward: runCheck(component, { task, answer, response }) };
          // Adding 0 turns -0 into 0.
          return { name, share: weight * score + 0, result: { ...details, score, weight } };
        } catch (error) {
          throw blame(name, error);
        }
      }),
    );
    const reward_components = Object.fromEntries(parts.map(({ name, share }) => [name, share]));
    return {
      // Top-level numbers get their means in a run's metrics.
      ...Object.fromEntries(parts.map(({ name, result }) => [`${name}_score`, result.score])),
      reward: Object.values(reward_components).reduce((sum, share) => sum + share, 0),
      reward_components,
      component_results: Object.fromEntries(parts.map(({ name, result }) => [name, result])),
    };
  },
});
