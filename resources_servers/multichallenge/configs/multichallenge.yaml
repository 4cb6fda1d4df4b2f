multichallenge:
  resources_servers:
    multichallenge:
      domain: knowledge
      # The policy judges its own answers. Name another model server here for an external judge.
      judge_model_server: { type: responses_api_models, name: policy_model }

multichallenge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: multichallenge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/multichallenge/data/example.jsonl
