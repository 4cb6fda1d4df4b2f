equivalence_llm_judge:
  resources_servers:
    equivalence_llm_judge:
      domain: knowledge
      judge_model_server: { type: responses_api_models, name: policy_model }

equivalence_llm_judge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: equivalence_llm_judge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/equivalence_llm_judge/data/example.jsonl
