# The policy judges its own answers. Name another model server for an external judge.
math_with_autograder:
  resources_servers:
    math_with_autograder:
      judge_model_server: { type: responses_api_models, name: policy_model }

math_with_autograder_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: math_with_autograder }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/math_with_autograder/data/sample.jsonl
