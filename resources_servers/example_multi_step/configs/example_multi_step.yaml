example_multi_step_resources_server:
  resources_servers:
    example_multi_step:
      domain: instruction_following

example_multi_step_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: example_multi_step_resources_server }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/example_multi_step/data/example.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/example_multi_step/data/train.jsonl
          source: { type: gitlab, dataset_name: example_multi_step, version: 0.0.1, artifact_fpath: train.jsonl }
          license: Apache 2.0
        - name: validation
          type: validation
          jsonl_fpath: resources_servers/example_multi_step/data/validation.jsonl
          source: { type: gitlab, dataset_name: example_multi_step, version: 0.0.1, artifact_fpath: validation.jsonl }
          license: Apache 2.0

example_multi_step_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: example_multi_step_simple_agent }
