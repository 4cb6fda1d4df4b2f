format_verification:
  resources_servers:
    format_verification: {}

format_verification_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: format_verification }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/format_verification/data/sample.jsonl
