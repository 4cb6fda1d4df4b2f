equivalence_rule:
  resources_servers:
    equivalence_rule:
      grading_rule: exact

equivalence_rule_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: equivalence_rule }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/equivalence_rule/data/sample.jsonl
