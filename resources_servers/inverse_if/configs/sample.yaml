# The policy judges its own answers. Name another model server for an external judge.
inverse_if:
  resources_servers:
    inverse_if:
      judge_model_server: { type: responses_api_models, name: policy_model }

inverse_if_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: inverse_if }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/inverse_if/data/sample.jsonl
