import type { StaticContext } from '../../contract/define.ts';
import { infoOnce } from '../../support/log.ts';

/** Tells the user, once, that the judge gets a prompt of ours where NeMo Gym's server of this name has its own. */
export function noteOwnPrompt({ name, log }: Pick<StaticContext<unknown>, 'name' | 'log'>): void {
  infoOnce(log, `${name}: the built-in judge prompt stands in for NeMo Gym's, so rewards may differ from theirs`);
}
