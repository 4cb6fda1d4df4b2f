# The policy judges its own answers. Name another model server for an external judge.
simpleqa:
  resources_servers:
    simpleqa:
      judge_model_server: { type: responses_api_models, name: policy_model }

simpleqa_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: simpleqa }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/simpleqa/data/sample.jsonl
