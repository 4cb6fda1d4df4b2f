instruction_following:
  resources_servers:
    instruction_following:
      domain: instruction_following

instruction_following_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: instruction_following }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/instruction_following/data/example.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/instruction_following/data/train.jsonl
          gitlab_identifier:
            dataset_name: instruction_following
            version: 0.0.1
            artifact_fpath: instruction_following.jsonl
          huggingface_identifier:
            repo_id: nvidia/Nemotron-RL-instruction_following
            artifact_fpath: instruction_following.jsonl
          license: Apache 2.0

instruction_following_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: instruction_following_simple_agent }
