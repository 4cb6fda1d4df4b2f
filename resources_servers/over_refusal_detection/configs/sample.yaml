# The policy judges its own answers. Name another model server for an external judge.
over_refusal_detection:
  resources_servers:
    over_refusal_detection:
      judge_model_server: { type: responses_api_models, name: policy_model }

over_refusal_detection_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: over_refusal_detection }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/over_refusal_detection/data/sample.jsonl
