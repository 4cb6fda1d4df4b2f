# The policy judges its own answers. Name another model server for an external judge.
false_statement_judge:
  resources_servers:
    false_statement_judge:
      judge_model_server: { type: responses_api_models, name: policy_model }

false_statement_judge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: false_statement_judge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/false_statement_judge/data/sample.jsonl
