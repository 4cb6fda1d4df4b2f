# MultiChallenge, judged by another model. Set judge_base_url, judge_model_name and, if the endpoint needs one,
# judge_api_key: in env.yaml, or as overrides.
#
#   ng run configs/multichallenge_external_judge.yaml --input dataset:example judge_base_url=URL judge_model_name=NAME
config_paths:
  - resources_servers/multichallenge/configs/multichallenge.yaml

default_policy: embedded

multichallenge:
  resources_servers:
    multichallenge:
      judge_model_server: { name: judge_model }
      # By each rubric: weighted if it has points or a penalty, as HealthBench's do, and else the mean.
      aggregation_mode: null
      # The endpoint's own sampling, since not every one takes NeMo Gym's values.
      judge_responses_create_params: { max_output_tokens: null, temperature: null, top_p: null }

judge_model:
  responses_api_models:
    openai_model:
      openai_base_url: ${judge_base_url}
      openai_api_key: ${oc.select:judge_api_key,null}
      openai_model: ${judge_model_name}
