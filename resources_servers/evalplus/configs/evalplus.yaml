evalplus:
  resources_servers:
    evalplus:
      domain: coding

evalplus_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: evalplus }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/evalplus/data/example.jsonl
