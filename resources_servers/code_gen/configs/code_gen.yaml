code_gen:
  resources_servers:
    code_gen:
      domain: coding
      # Raise this on a larger machine.
      num_processes: 8
      unit_test_timeout_secs: 10
      debug: false

code_gen_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: code_gen }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/code_gen/data/sample.jsonl
        - name: opencodereasoning_filtered_train
          type: train
          jsonl_fpath: resources_servers/code_gen/data/opencodereasoning_filtered_25k_train.jsonl
          huggingface_identifier:
            repo_id: nvidia/nemotron-RL-coding-competitive_coding
            artifact_fpath: opencodereasoning_filtered_25k_train.jsonl
          license: Apache 2.0
        - name: livecodebench_v5_validation
          type: validation
          jsonl_fpath: resources_servers/code_gen/data/livecodebench_v5_2024-07-01_2025-02-01_validation.jsonl
          huggingface_identifier:
            repo_id: nvidia/nemotron-RL-coding-competitive_coding
            artifact_fpath: validation.jsonl
          gitlab_identifier:
            dataset_name: livecodebench
            version: 0.0.1
            artifact_fpath: livecodebench_v5_2024-07-01_2025-02-01_validation.jsonl
          license: MIT
          num_repeats: 10

code_gen_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: code_gen_simple_agent }
