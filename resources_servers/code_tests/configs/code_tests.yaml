code_tests:
  resources_servers:
    code_tests:
      domain: coding

code_tests_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: code_tests }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/code_tests/data/example.jsonl
