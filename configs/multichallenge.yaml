# MultiChallenge, with the policy as its own judge. Without a model it runs on the small embedded one.
#
#   ng run configs/multichallenge.yaml --input dataset:example --model-url URL --model NAME
config_paths:
  - resources_servers/multichallenge/configs/multichallenge.yaml

default_policy: embedded

multichallenge:
  resources_servers:
    multichallenge:
      # By each rubric: weighted if it has points or a penalty, as HealthBench's do, and else the mean.
      aggregation_mode: null
      # The endpoint's own sampling, since not every one takes NeMo Gym's values.
      judge_responses_create_params: { max_output_tokens: null, temperature: null, top_p: null }
