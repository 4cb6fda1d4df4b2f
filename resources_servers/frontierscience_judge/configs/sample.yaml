# The policy judges its own answers. Name another model server for an external judge.
frontierscience_judge:
  resources_servers:
    frontierscience_judge:
      judge_model_server: { type: responses_api_models, name: policy_model }

frontierscience_judge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: frontierscience_judge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/frontierscience_judge/data/sample.jsonl
