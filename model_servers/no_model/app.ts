import { defineModelServer, Failure } from 'ng-gym';

export default defineModelServer({
  description: 'Stands in for the policy where only rewards are served, and fails any call',
  respond(_params, { name }) {
    const message = `${name} was called, and no model is set; add --model-url URL and --model NAME`;
    return Promise.reject(new Failure('provider_refused', message, { fatal: true }));
  },
});
