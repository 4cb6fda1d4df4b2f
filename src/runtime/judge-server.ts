import type { Static, TSchema } from 'typebox';
import {
  defineResourcesServer,
  type ResourcesDefinition,
  type ResourcesSpec,
  type SetupContext,
} from '../contract/define.ts';
import { Limiter } from '../models/limiter.ts';
import { type Gate, Jury } from '../rewards/judge/jury.ts';
import { checkJudgeKeys, type JudgeKeys } from '../rewards/judge/keys.ts';

type Judged<Questions> = Questions & { readonly jury: Jury };

export interface JudgeServerSpec<C extends TSchema, T extends TSchema, Questions>
  extends Omit<ResourcesSpec<C, T, Judged<NoInfer<Questions>>, undefined>, 'setup' | 'oneCopy'> {
  /** What the judges will be asked. It is the server's `state`, with the `jury` beside it. */
  questions(context: SetupContext<Static<C>>): Questions | Promise<Questions>;
}

function gateOf({ config, host }: SetupContext<JudgeKeys>): Gate | undefined {
  if (!config.judge_endpoint_max_concurrency) return undefined;
  const limiter = new Limiter(config.judge_endpoint_max_concurrency, null, host);
  return {
    async pass(signal, work) {
      const slot = await limiter.acquire(signal);
      return work().finally(() => limiter.release(slot, false));
    },
  };
}

/** The judges of a server whose config has the `JudgeKeys`. */
export const juryOf = (context: SetupContext<JudgeKeys>): Jury => new Jury(context, gateOf(context));

/** A resources server whose config has the `JudgeKeys`, with their checks and a `Jury`. */
export function defineJudgeServer<C extends TSchema, T extends TSchema, Questions extends object>({
  questions,
  ...spec
}: JudgeServerSpec<C, T, Questions>): ResourcesDefinition {
  return defineResourcesServer<C, T, Judged<Questions>>({
    ...spec,
    checkConfig: (context) => [
      ...checkJudgeKeys(context as { config: JudgeKeys }),
      ...(spec.checkConfig?.(context) ?? []),
    ],
    oneCopy: (config) => Boolean((config as JudgeKeys).judge_endpoint_max_concurrency),
    setup: async (context) => ({ ...(await questions(context)), jury: juryOf(context as SetupContext<JudgeKeys>) }),
  });
}
