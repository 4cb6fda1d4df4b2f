import { defineSingleReplyAgent } from 'ng-gym/toolkit';

export default defineSingleReplyAgent(
  'Has one reply verified, without running its tool calls: the calls are the answer',
);
