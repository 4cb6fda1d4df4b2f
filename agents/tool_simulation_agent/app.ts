import { defineSingleReplyAgent } from 'ng-gym/toolkit';

export default defineSingleReplyAgent(
  "As non_executing_simple_agent, under the name that NeMo Gym's pivot configs use",
);
