composite:
  resources_servers:
    composite:
      domain: math
      components:
        correct:
          weight: 0.9
          server: { type: resources_servers, name: composite_math }
        boxed:
          weight: 0.1
          format: boxed
        brief:
          weight: 0.2
          length_penalty: { unit: words, free: 150, limit: 600 }

composite_math:
  resources_servers:
    math:
      require_evaluated: true

composite_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: composite }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/composite/data/example.jsonl
