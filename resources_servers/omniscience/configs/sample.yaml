# The policy judges its own answers. Name another model server for an external judge.
omniscience:
  resources_servers:
    omniscience:
      judge_model_server: { type: responses_api_models, name: policy_model }

omniscience_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: omniscience }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/omniscience/data/sample.jsonl
