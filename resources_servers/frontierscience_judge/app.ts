import { Labels, Nullable, passRateKeys, passRatesBy, splitThinking, Type, type VerdictFormat } from 'ng-gym';
import { askedIn, defineJudgeServer, demandText, PromptFileKeys, readPrompt } from 'ng-gym/toolkit';

const judgement = new Labels(['Judgement: YES', 'Judgement: NO']);
const SCORE_LINE =
  /^[ *#]*(?:(?:total|final) )?score[ *]*[:=][ *]*(\d+(?:\.\d+)?) ?(?:\/|out of) ?(\d+(?:\.\d+)?)[ *.]*$/gim;

/** The last line such as "Score: 7.5/10", as a share. */
const score: VerdictFormat = {
  all: ['Score: 10/10', 'Score: 0/10'],
  wanted: 'such as Score: 6.5/10',
  graded: true,
  read(reply) {
    const [, points, most] = [...splitThinking(reply).answer.matchAll(SCORE_LINE)].at(-1) ?? [];
    const share = Number(points) / Number(most);
    return share <= 1 ? share : undefined;
  },
  neutralise: (text) => judgement.neutralise(text).replace(SCORE_LINE, '(score removed)'),
};

export default defineJudgeServer({
  description: 'Science problems, judged against a short answer or, for research tasks, by a rubric of ten points',
  config: Type.Object({
    ...PromptFileKeys.properties,
    judge_mode: Type.Enum(['olympiad', 'research'], { default: 'olympiad' }),
    rubric_pass_score_threshold: Type.Number({ default: 7 }),
    rubric_max_score: Type.Number({ default: 10, exclusiveMinimum: 0 }),
  }),
  task: Type.Object({
    question: Nullable(Type.String()),
    expected_answer: Nullable(Type.String()),
    rubric: Nullable(Type.String()),
  }),
  checkTask(task, { config }) {
    demandText(task, config.judge_mode === 'research' && task.rubric ? 'rubric' : 'expected_answer');
    askedIn(task, 'question');
  },

  async questions(context) {
    const isResearch = context.config.judge_mode === 'research';
    const path =
      context.config.judge_prompt_path ??
      `resources_servers/frontierscience_judge/prompts/${isResearch ? 'research_judge' : 'judge'}.yaml`;
    const prompt = await readPrompt(context, 'frontierscience_judge', path, [
      'generation',
      'question',
      'expected_answer',
      'rubric',
    ]);
    return { isResearch, grade: { ...prompt, labels: isResearch ? score : judgement, yesOrNo: true } };
  },

  async verify({ task, answer, config, state: { jury, grade, isResearch }, call }) {
    const expected_answer = task.expected_answer ?? '';
    const shown = {
      question: askedIn(task, 'question'),
      expected_answer,
      rubric: task.rubric || expected_answer,
      generation: answer,
    };
    const ruling = answer === '' ? undefined : await jury.ask(grade, shown, call);
    const share = isResearch ? (ruling?.label ?? 0) : null;
    const rubric_score = share === null ? null : share * config.rubric_max_score;
    const passes = rubric_score === null ? ruling?.label === 0 : rubric_score >= config.rubric_pass_score_threshold;
    return {
      reward: Number(passes),
      extracted_answer: answer || null,
      verdict: passes ? 'YES' : 'NO',
      judge_output: ruling?.text ?? null,
      rubric_score,
      rubric_score_normalized: share,
      invalid_judge_response: ruling !== undefined && ruling.label === undefined,
    };
  },

  metrics(tasks) {
    const metrics = passRatesBy(tasks, 'subject', {
      answerKey: 'extracted_answer',
      scores: ({ reward, rubric_score_normalized: share }) => ({
        accuracy: Number(reward),
        ...(typeof share === 'number' && { rubric_score: share }),
      }),
    });
    return { metrics, key: passRateKeys(metrics) };
  },
});
