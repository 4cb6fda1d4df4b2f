import { defineVllmServer, launchKeys } from 'ng-gym/toolkit';

export default defineVllmServer({
  description: "As vllm_model, given a base_url; without one, NeMo Gym's code launches vLLM",
  keys: launchKeys(),
});
