math:
  resources_servers:
    math:
      domain: math
      verifier_type: math

math_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: math }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/math/data/example.jsonl
