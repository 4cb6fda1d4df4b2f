instruction_following:
  resources_servers:
    instruction_following:
      domain: instruction_following

instruction_following_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: instruction_following }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/instruction_following/data/example.jsonl
