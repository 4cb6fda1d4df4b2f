math_with_judge:
  resources_servers:
    math_with_judge:
      domain: math
      judge_model_server: { type: responses_api_models, name: policy_model }
      should_use_judge: false

math_with_judge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: math_with_judge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/math_with_judge/data/example.jsonl
