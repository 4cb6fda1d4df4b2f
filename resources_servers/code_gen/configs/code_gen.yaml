code_gen:
  resources_servers:
    code_gen:
      domain: coding

code_gen_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: code_gen }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/code_gen/data/example.jsonl
