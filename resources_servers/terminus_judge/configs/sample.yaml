terminus_judge_string_only_resources_server:
  resources_servers:
    terminus_judge:
      enable_string_similarity: true
      string_similarity_threshold: 0.9
      enable_llm_judge: false
      domain: agent

terminus_judge_string_only_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: terminus_judge_string_only_resources_server }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/terminus_judge/data/sample.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/terminus_judge/data/train.jsonl
          gitlab_identifier: { dataset_name: terminus_judge, version: 0.0.1, artifact_fpath: train.jsonl }
          license: Apache 2.0
        - name: validation
          type: validation
          jsonl_fpath: resources_servers/terminus_judge/data/validation.jsonl
          gitlab_identifier: { dataset_name: terminus_judge, version: 0.0.1, artifact_fpath: validation.jsonl }
          license: Apache 2.0

terminus_judge_string_only_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: terminus_judge_string_only_simple_agent }
