multichallenge:
  resources_servers:
    multichallenge:
      # The policy judges its own answers. Name another model server here for an external judge.
      judge_model_server: { type: responses_api_models, name: policy_model }
      judge_responses_create_params: { input: [], max_output_tokens: 8192, temperature: 0.7, top_p: 0.8 }
      aggregation_mode: mean
      parallel_evaluation: true
      yes_label: "[[YES]]"
      no_label: "[[NO]]"
      domain: knowledge

multichallenge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: multichallenge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/multichallenge/data/example.jsonl

multichallenge_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: multichallenge_simple_agent }
