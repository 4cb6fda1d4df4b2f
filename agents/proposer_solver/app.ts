import { answerOf, defineAgent, isTruncated, mean, misplacedSeatKeys, Seat, Type } from 'ng-gym';
import { checkGold, gradeMath } from 'ng-gym/math';
import { proposalIn } from './proposal.ts';

const invitation = (topic: unknown): string =>
  `Invent a self-contained problem on this topic: ${topic}. Its answer must be one integer, and a capable student ` +
  'should get it right about half of the time. Work it out, then end with one line of JSON:\n' +
  '{"problem": "the full statement", "answer": INTEGER}';

export default defineAgent({
  description: 'A proposer invents a problem, n solvers try it, and the proposer earns 4p(1−p) for a solve rate p',
  config: Type.Object({
    n: Type.Integer({ minimum: 1, maximum: 4096, default: 4, description: 'Solvers for each problem' }),
    proposer: Seat(),
    solver: Seat(),
  }),
  misplacedKeys: misplacedSeatKeys(['proposer', 'solver']),
  task: Type.Object({ topic: Type.String({ pattern: '\\S' }) }),
  prepare: (row) => ({
    ...row,
    responses_create_params: {
      input: [{ role: 'user', content: invitation(row.topic) }],
      ...(row.responses_create_params as object | undefined),
    },
  }),
  seats: ({ proposer, solver }) => ({ proposer, solver }),

  async run({ task, seats, config }) {
    const proposer = seats.proposer.start(task.responses_create_params);
    await proposer.reply();
    const proposal = proposalIn(answerOf(proposer.response));
    if (!proposal || checkGold(proposal.answer)) return proposer.score({ reward: 0, well_formed: false });

    const solve = async (): Promise<number> => {
      const solver = seats.solver.start(`${proposal.problem}\n\nEnd with the answer, an integer, in \\boxed{}.`);
      await solver.reply();
      const { response } = solver;
      const rules = { question: proposal.problem, cutOff: isTruncated(response) };
      const verdict = gradeMath(answerOf(response), proposal.answer, rules);
      solver.score({ ...verdict });
      return verdict.reward;
    };
    const solve_rate = mean(await Promise.all(Array.from({ length: config.n }, solve)));
    proposer.score({ reward: 4 * solve_rate * (1 - solve_rate), well_formed: true, solve_rate, proposal });
  },
});
