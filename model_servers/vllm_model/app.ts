import { defineVllmServer } from 'ng-gym/toolkit';

export default defineVllmServer({ description: 'vLLM, SGLang and the like, with token ids and logprobs for training' });
