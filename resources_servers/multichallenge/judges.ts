import { type JudgeOptions, Labels, type Linker, type Log } from 'ng-gym';
import type { Config } from './config.ts';
import { systemMessageOf } from './prompts.ts';

/** One entry for each vote that a rubric item gets. */
export function judgesOf(config: Config, link: Linker, log: Log): JudgeOptions[] {
  const { judge_panel, judge_model_server, judge_votes } = config;
  const shared = {
    labels: new Labels([config.yes_label, config.no_label]),
    params: { ...config.judge_responses_create_params, ...(config.protocol === 'original' && { temperature: 0 }) },
    system: systemMessageOf(config),
    retries: config.verdict_retries,
    rule: config.verdict_rule,
    yesOrNo: true,
    fallback: config.on_no_verdict === 'fail' ? undefined : 1,
  };
  const judges = (judge_panel ?? (judge_model_server ? [judge_model_server] : [])).flatMap((ref) =>
    Array.from({ length: judge_votes }, (_, vote) => ({ ...shared, model: link(ref), vote })),
  );
  if (judge_votes > 1 && shared.params.temperature === 0) {
    log.warnOnce('judge_votes asks a judge again at temperature 0, so its votes will seldom differ');
  }
  if (judges.length % 2 === 0 && config.on_tie === 'fail') {
    log.warnOnce(`${judges.length} votes can tie, which fails the rollout; cast an odd number, or set on_tie: zero`);
  }
  return judges;
}
