/** The main module of one of the processes that `--workers` starts. */
import { answerParent } from '../../../runtime/children/parent.ts';
import { attempt, type Job, type Rollout } from '../../job.ts';
import type { InputTask } from '../../tasks.ts';
import { localExecutor } from '../local.ts';

/** A rollout's task is left out when it is that of the rollout before. */
export type SentJob = readonly (Omit<Rollout, 'task'> & Partial<Pick<Rollout, 'task'>>)[];

answerParent((runtime) => {
  const executor = localExecutor(runtime);
  let task: InputTask;
  const withTask = (rollout: SentJob[number]): Job[number] => {
    task = rollout.task ?? task;
    return { ...rollout, task };
  };
  return {
    run: (job: SentJob, signal) => attempt(executor, job.map(withTask), signal),
    usage: async () => executor.usage?.(),
    metrics: async () => (await runtime.metrics()).own.getMetricsAsJSON(),
  };
});
