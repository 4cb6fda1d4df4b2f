math_with_code:
  resources_servers:
    math_with_code:
      domain: math

math_with_code_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: math_with_code }
      model_server: { type: responses_api_models, name: policy_model }
      max_steps: 3
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/math_with_code/data/sample.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/math_with_code/data/train.jsonl
