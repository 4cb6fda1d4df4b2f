mcqa:
  resources_servers:
    mcqa:
      domain: knowledge

mcqa_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: mcqa }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/mcqa/data/example.jsonl
