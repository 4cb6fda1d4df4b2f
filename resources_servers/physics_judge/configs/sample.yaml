# The policy judges its own answers. Name another model server for an external judge.
physics_judge:
  resources_servers:
    physics_judge:
      judge_model_server: { type: responses_api_models, name: policy_model }

physics_judge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: physics_judge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/physics_judge/data/sample.jsonl
