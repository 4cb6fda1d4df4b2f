import { UsageError } from '../../contract/failure.ts';
import { UPSTREAM_SERVERS } from './catalog.ts';

const WITHIN_ROOT =
  /^(.+)[/\\](?:resources_servers|responses_api_\w+|environment_servers|benchmarks|environments)[/\\][^/\\]/;
const MISSING_CONFIG = /(?:the config|lists) (?:\.\/)?(\w+)\/([^/\s]+)\/\S+(?:, which)? was not found/;

/** The top of the tree, laid out as NeMo Gym's is, that a folder lies in. Paths in its configs start there. */
export const rootOf = (folder: string): string | undefined => WITHIN_ROOT.exec(folder)?.[1];

/** Whether a config could not be loaded for want of a file that NeMo Gym's package may hold. */
export function wantsUpstreamFile(error: unknown): boolean {
  if (!(error instanceof UsageError)) return false;
  return error.problems.some((problem) => {
    const [, type = '', impl = ''] = MISSING_CONFIG.exec(problem) ?? [];
    const typo = problem.includes('did you mean');
    if (type === 'benchmarks' || type === 'environments') return !typo;
    const shipped = Object.entries(UPSTREAM_SERVERS).some(([key, names]) => key === type && names.includes(impl));
    return shipped && !problem.includes(`did you mean "${type}/${impl}/`);
  });
}
