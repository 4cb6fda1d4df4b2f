structured_outputs:
  resources_servers:
    structured_outputs:
      domain: instruction_following

structured_outputs_simple_agent:
  responses_api_agents:
    non_executing_simple_agent:
      resources_server: { type: resources_servers, name: structured_outputs }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/structured_outputs/data/example.jsonl
